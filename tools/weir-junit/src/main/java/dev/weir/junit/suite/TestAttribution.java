package dev.weir.junit.suite;

import dev.weir.sanitizer.FindingKind;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Whose a call on a device is.
 *
 * @param name what findings call the test, or null if none is running
 * @param adopter the container that fails on its findings, if no single running test can
 */
record TestAttribution(
    @Nullable String name, List<FindingKind> expected, @Nullable TestScope adopter) {
  static final TestAttribution NONE = new TestAttribution(null, List.of(), null);

  static TestAttribution to(TestScope scope) {
    if (!scope.hasEnded) {
      return new TestAttribution(scope.name, scope.expected, null);
    }
    // What a test with no annotation leaves behind fails nothing, as that test would not have.
    TestScope adopter = scope.isTest && !scope.isChecked ? null : scope.reporter();
    return new TestAttribution(scope.name + " (after its end)", List.of(), adopter);
  }

  /** None of several tests is blamed. The container that holds all the checked ones is. */
  static TestAttribution toOneOf(List<TestScope> scopes) {
    if (scopes.size() < 2) {
      return scopes.isEmpty() ? NONE : to(scopes.getFirst());
    }
    List<TestScope> checked = scopes.stream().filter(scope -> scope.isChecked).toList();
    TestScope container = checked.isEmpty() ? null : checked.getFirst();
    while (container != null && !holdsAll(container, checked)) {
      container = container.parent;
    }
    String names =
        scopes.stream().map(scope -> scope.name).sorted().collect(Collectors.joining(" or "));
    return new TestAttribution(names, List.of(), container == null ? null : container.reporter());
  }

  /** The outermost container stands in for any other, so that no finding is lost. */
  private static boolean holdsAll(TestScope container, List<TestScope> scopes) {
    return container.parent == null
        || !container.parent.isChecked
        || (!container.isMethod() && scopes.stream().allMatch(scope -> scope.isWithin(container)));
  }
}
