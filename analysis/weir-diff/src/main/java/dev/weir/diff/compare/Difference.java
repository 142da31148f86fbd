package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.source.TensorEntry;
import dev.weir.tensor.data.Scalar;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How one tensor compares with its partner.
 *
 * @param place where it lies in execution order, with steps as the expected side counts them
 */
public record Difference(
    TensorEntry.Place place,
    @Nullable TensorEntry expected,
    @Nullable TensorEntry actual,
    Outcome outcome) {
  /**
   * What was found.
   *
   * @param reason what differs, where the figures do not say
   * @param figures null unless elements were compared
   * @param nan the index of the first NaN that both have; it is empty if only statistics tell
   * @param unsure whether statistics let it pass, and no checksum confirmed that
   * @param warning what is odd about it, and no difference
   */
  public record Outcome(
      Verdict verdict,
      @Nullable String reason,
      @Nullable Figures figures,
      @Nullable List<Long> nan,
      boolean unsure,
      @Nullable String warning) {
    static Outcome of(Verdict verdict, @Nullable String reason) {
      return new Outcome(verdict, reason, null, null, false, null);
    }

    Outcome different(String why) {
      return new Outcome(Verdict.DIFFERENT, why, figures, nan, false, warning);
    }

    Outcome warning(String oddity) {
      return new Outcome(verdict, reason, figures, nan, unsure, oddity);
    }
  }

  /**
   * The errors of the elements; {@code docs/guides/comparing-runs.md} defines each.
   *
   * @param atol the part of the tolerance that is the same for every element
   * @param passingAtol the least that would have done in its place, if any would
   * @param worst null if nothing differs
   * @param shares null unless some element is a mismatch
   */
  public record Figures(
      long elements,
      long mismatched,
      double maxAbs,
      double maxRel,
      double cosine,
      double relativeL2,
      double rtol,
      double atol,
      @Nullable Double passingAtol,
      @Nullable Worst worst,
      @Nullable Shares shares) {}

  /** The mismatch with the largest error, or with no mismatch, the element with it. */
  public record Worst(List<Long> index, @Nullable Scalar key, Scalar expected, Scalar actual) {}

  /** The shares of elements that are within 0.1% and 0.5% of what was expected. */
  public record Shares(double withinTenth, double withinHalf) {}

  /** That of a tensor which only the expected side has. */
  public static Difference missing(TensorEntry expected) {
    return new Difference(expected.place(), expected, null, Outcome.of(Verdict.MISSING, null));
  }

  /** Its name on the expected side, if it is there. */
  public String name() {
    return Objects.requireNonNull(expected == null ? actual : expected).name();
  }

  /** Its outcome's. */
  public Verdict verdict() {
    return outcome.verdict;
  }

  /** The entry that says where it came from: the actual one, unless only the other knows. */
  public TensorEntry witness() {
    boolean silent =
        actual == null
            || (actual.provenance().site().isEmpty() && actual.provenance().producer() == null);
    return Objects.requireNonNull(silent && expected != null ? expected : actual);
  }
}
