package dev.weir.report.diff;

import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pair of tensors as a report shows it.
 *
 * @param assessed null if the assessment gave it no error
 * @param standing what it has to do with the report's conclusion
 */
public record AssessedTensor(
    Difference difference, @Nullable TensorError assessed, Standing standing) {
  /** Orders tensors by their standing, and then by their error. */
  public static final Comparator<AssessedTensor> BY_IMPORTANCE =
      Comparator.comparing(AssessedTensor::standing).thenComparingDouble(AssessedTensor::severity);

  /** What a tensor has to do with the conclusion, from least to most. */
  public enum Standing {
    /** Nothing is held against it. */
    EXPLAINED,
    /** It differs after the suspect, whose error it may have inherited. */
    AFFECTED,
    UNEXPLAINED,
    /** The suspect, or with none, the first divergence. */
    FOCUS
  }

  /** The pairs of a comparison, and its focus, in execution order. */
  public static List<AssessedTensor> of(Comparison comparison) {
    var errors = new ErrorIndex(comparison);
    Assessment assessment = comparison.assessment();
    Difference focus = AssessmentMessages.focus(comparison);
    boolean harmless = AssessmentMessages.isHarmless(comparison);
    Suspect suspect = assessment == null ? null : assessment.suspect();
    boolean afterFocus = false;
    var tensors = new ArrayList<AssessedTensor>();
    for (Difference each : assessment == null ? comparison.tensors() : comparison.aligned()) {
      TensorError error = errors.of(each);
      if (PairKey.same(each, focus)) {
        afterFocus = true;
        tensors.add(new AssessedTensor(each, error, Standing.FOCUS));
      } else if (each.isPaired()
          && (error != null || !each.provenanceEntry().provenance().isState())) {
        boolean agrees = each.verdict().agrees();
        boolean beyond = error == null ? suspect == null && !agrees : isBeyond(error, suspect);
        Standing standing =
            harmless ? Standing.EXPLAINED : standingOf(beyond, afterFocus && !agrees);
        tensors.add(new AssessedTensor(each, error, standing));
      }
    }
    return tensors;
  }

  /**
   * Operators only narrow a suspect down, so those of other modules are not held to their limits.
   */
  private static boolean isBeyond(TensorError error, @Nullable Suspect suspect) {
    boolean counts =
        !error.difference().provenanceEntry().provenance().isOperator()
            || (suspect != null && Objects.equals(suspect.module(), error.module()));
    return counts && (Double.isNaN(error.error()) || error.error() > error.explained());
  }

  private static Standing standingOf(boolean unexplained, boolean affected) {
    if (unexplained) {
      return Standing.UNEXPLAINED;
    }
    return affected ? Standing.AFFECTED : Standing.EXPLAINED;
  }

  /** Its relative L2 error, which is not finite if no figure describes it. */
  public double error() {
    if (assessed != null) {
      return assessed.error();
    }
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    if (metrics != null && (metrics.relativeL2() > 0 || difference.verdict().agrees())) {
      return metrics.relativeL2();
    }
    return difference.verdict() == Verdict.IDENTICAL ? 0 : Double.NaN;
  }

  /** The error that the assessment explains, or NaN if it gave none. */
  public double explained() {
    return assessed == null ? Double.NaN : assessed.explained();
  }

  /** Its error, for sorting: one with no figure is the worst, unless the pair agrees. */
  public double severity() {
    double error = error();
    return Double.isNaN(error) ? (difference.verdict().agrees() ? 0 : Double.MAX_VALUE) : error;
  }

  /** Its part of the training step, if that is known. */
  public @Nullable Phase phase() {
    if (difference.position().step() == null) {
      return null;
    }
    if (assessed != null) {
      return assessed.phase();
    }
    return switch (provenance().phase()) {
      case FORWARD -> Phase.FORWARD;
      case BACKWARD -> Phase.BACKWARD;
      case UPDATE -> Phase.UPDATE;
      case null -> null;
    };
  }

  /** The path of its module: empty for the model itself, and null outside any module. */
  public @Nullable String module() {
    return assessed == null ? provenance().module() : assessed.module();
  }

  /** Where it came from. */
  public Provenance provenance() {
    return difference.provenanceEntry().provenance();
  }

  /** Its error in words, such as {@code error 0.04; explained up to 0.003}. */
  public String describeError() {
    double error = error();
    if (!Double.isFinite(error)) {
      return difference.verdict() + ", with no figure for its error";
    }
    if (error == 0) {
      return "equal";
    }
    return (provenance().role() == TensorRole.UPDATED ? "error of its update " : "error ")
        + DiffMessages.number(error)
        + (Double.isNaN(explained())
            ? ""
            : "; explained up to " + DiffMessages.number(explained()));
  }
}
