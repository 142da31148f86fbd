package dev.weir.junit.suite;

import dev.weir.sanitizer.FindingKind;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.platform.engine.UniqueId;

/**
 * A test, or a container of tests such as a class, that has started. {@link SuiteSanitizer}'s
 * monitor guards its fields.
 */
public final class TestScope {
  final UniqueId id;
  final @Nullable TestScope parent;
  final boolean isTest;

  /** The names in the trace whose findings it reports, besides its own. */
  final Set<String> adopted = new LinkedHashSet<>();

  /** What findings call it, such as {@code com.acme.BlurTest.blurs}. */
  String name;

  /** Whether it has one of Weir's annotations, or holds a test that has. */
  boolean isChecked;

  List<FindingKind> expected = List.of();
  boolean hasEnded;

  private final String className;
  private final String methodName;

  TestScope(UniqueId id, @Nullable TestScope parent, boolean isTest) {
    this.id = id;
    this.parent = parent;
    this.isTest = isTest;
    var classes = new ArrayList<String>();
    String method = "";
    var invocations = new StringBuilder();
    for (UniqueId.Segment segment : id.getSegments()) {
      String value = segment.getValue();
      switch (segment.getType()) {
        case "class", "nested-class", "class-template", "nested-class-template" ->
            classes.add(value);
        case "method", "test-template", "test-factory" -> method = value.replaceFirst("\\(.*", "");
        default -> invocations.append(value.startsWith("#") ? "[" + value.substring(1) + "]" : "");
      }
    }
    className = String.join("$", classes);
    methodName = method;
    name = (className.isEmpty() ? id.getLastSegment().getValue() : methodPath()) + invocations;
  }

  /** Its class and its method, if it has one. */
  String methodPath() {
    return methodName.isEmpty() ? className : className + "." + methodName;
  }

  /** Whether it is a method or one of its invocations, and not a class. */
  boolean isMethod() {
    return !methodName.isEmpty();
  }

  /** Whether it is that scope, or lies inside it. */
  boolean isWithin(TestScope other) {
    return this == other || (parent != null && parent.isWithin(other));
  }

  /** The innermost scope from this one outwards that can still fail. */
  @Nullable TestScope reporter() {
    if (isChecked && !hasEnded) {
      return this;
    }
    return parent == null ? null : parent.reporter();
  }
}
