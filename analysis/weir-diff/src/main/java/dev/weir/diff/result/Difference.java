package dev.weir.diff.result;

import dev.weir.diff.Verdict;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Scalar;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How one tensor compares with its counterpart. One entry is null if only one set has the tensor.
 *
 * @param position its position in execution order, with the step in the expected set's numbering
 * @param inferences what the pairing rests on; empty for a pair by name, and for an unpaired tensor
 */
public record Difference(
    TensorEntry.RunPosition position,
    @Nullable TensorEntry expected,
    @Nullable TensorEntry actual,
    Outcome outcome,
    Set<Inference> inferences) {
  /** Creates the difference of a pair by name, or of an unpaired tensor. */
  public Difference(
      TensorEntry.RunPosition position,
      @Nullable TensorEntry expected,
      @Nullable TensorEntry actual,
      Outcome outcome) {
    this(position, expected, actual, outcome, Set.of());
  }

  /**
   * The result of comparing one pair of tensors.
   *
   * @param reason what differs, if the metrics do not say
   * @param metrics null unless elements were compared
   * @param firstNan the index of the first NaN that both have; empty if only statistics show one
   * @param statisticsOnly the pair passed by its statistics, and no checksum confirmed that
   * @param inconsistent the pair differs in more than values: in its keys, or among its replicas
   * @param warning something suspicious that is not a difference
   * @param quantization null unless a side is quantized, and the values differ
   */
  public record Outcome(
      Verdict verdict,
      @Nullable String reason,
      @Nullable ErrorMetrics metrics,
      @Nullable List<Long> firstNan,
      boolean statisticsOnly,
      boolean inconsistent,
      @Nullable String warning,
      @Nullable QuantizationCheck quantization) {
    /** Creates the outcome of a pair that is not quantized. */
    public Outcome(
        Verdict verdict,
        @Nullable String reason,
        @Nullable ErrorMetrics metrics,
        @Nullable List<Long> firstNan,
        boolean statisticsOnly,
        boolean inconsistent,
        @Nullable String warning) {
      this(verdict, reason, metrics, firstNan, statisticsOnly, inconsistent, warning, null);
    }

    /** An outcome with no metrics. */
    public static Outcome of(Verdict verdict, @Nullable String reason) {
      return new Outcome(verdict, reason, null, null, false, false, null);
    }

    /** A copy that is inconsistent, and so has the verdict {@code DIFFERENT}. */
    public Outcome asInconsistent(String reason) {
      return new Outcome(
          Verdict.DIFFERENT, reason, metrics, firstNan, false, true, warning, quantization);
    }

    /** A copy with a warning. */
    public Outcome withWarning(String text) {
      return new Outcome(
          verdict, reason, metrics, firstNan, statisticsOnly, inconsistent, text, quantization);
    }
  }

  /**
   * The errors of the elements; {@code docs/guides/comparing-runs.md} defines each metric.
   *
   * @param atol the part of the tolerance that is the same for every element
   * @param passingAtol the smallest {@code atol} that would have passed, if any would
   * @param worst null if nothing differs
   * @param shares null unless some element is a mismatch
   */
  public record ErrorMetrics(
      long elements,
      long mismatched,
      double maxAbs,
      double maxRel,
      double cosine,
      double relativeL2,
      double rtol,
      double atol,
      @Nullable Double passingAtol,
      @Nullable WorstElement worst,
      @Nullable AccuracyShares shares) {}

  /**
   * The mismatch with the largest error, or if there is no mismatch, the element with the largest
   * error.
   */
  public record WorstElement(
      List<Long> index, @Nullable Scalar key, Scalar expected, Scalar actual) {}

  /** The fractions of elements that are within 0.1% and 0.5% of their expected values. */
  public record AccuracyShares(double withinTenth, double withinHalf) {}

  /** The difference for a tensor that only the expected set has. */
  public static Difference missing(TensorEntry expected) {
    return new Difference(expected.position(), expected, null, Outcome.of(Verdict.MISSING, null));
  }

  /** The tensor's name in the expected set, or in the actual set if it is extra. */
  public String name() {
    return Objects.requireNonNull(expected == null ? actual : expected).name();
  }

  /** Whether both sets have the tensor. */
  public boolean isPaired() {
    return expected != null && actual != null;
  }

  /** The outcome's verdict. */
  public Verdict verdict() {
    return outcome.verdict;
  }

  /**
   * The entry whose provenance is reported: the actual one, unless only the expected one has any.
   */
  public TensorEntry provenanceEntry() {
    boolean actualHasNoProvenance =
        actual == null
            || (actual.provenance().site().isEmpty() && actual.provenance().producer() == null);
    return Objects.requireNonNull(actualHasNoProvenance && expected != null ? expected : actual);
  }
}
