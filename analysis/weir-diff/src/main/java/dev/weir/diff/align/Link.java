package dev.weir.diff.align;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/**
 * Two tensors that correspond.
 *
 * @param expectedView what is compared of the expected tensor: itself, or a view of it
 * @param tentative whether the values may yet show that they do not correspond
 */
public record Link(
    TensorEntry expected,
    TensorEntry actual,
    TensorEntry expectedView,
    TensorEntry actualView,
    Set<Inference> inferences,
    boolean tentative) {
  /** A link that compares two tensors as they are. */
  public static Link of(TensorEntry expected, TensorEntry actual) {
    return new Link(expected, actual, expected, actual, Set.of(), false);
  }

  Link with(Inference more) {
    return with(Set.of(more));
  }

  Link with(Set<Inference> more) {
    if (inferences.containsAll(more)) {
      return this;
    }
    Set<Inference> all = EnumSet.copyOf(more);
    all.addAll(inferences);
    return new Link(
        expected, actual, expectedView, actualView, Collections.unmodifiableSet(all), tentative);
  }

  Link withViews(TensorEntry ofExpected, TensorEntry ofActual) {
    return new Link(expected, actual, ofExpected, ofActual, inferences, tentative);
  }

  Link tentativeIf(boolean condition) {
    return condition
        ? new Link(expected, actual, expectedView, actualView, inferences, true)
        : this;
  }

  boolean hasEqualShapes() {
    return expectedView.numeric().shape().equals(actualView.numeric().shape());
  }
}
