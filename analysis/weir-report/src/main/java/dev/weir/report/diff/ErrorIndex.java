package dev.weir.report.diff;

import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the error that an assessment gives a pair of tensors. */
public final class ErrorIndex {
  private final Map<PairKey, TensorError> errors = new HashMap<>();

  /** Indexes a comparison's errors. It has none if it was not assessed. */
  public ErrorIndex(Comparison comparison) {
    Assessment assessment = comparison.assessment();
    if (assessment != null) {
      assessment.errors().forEach(each -> errors.put(PairKey.of(each.difference()), each));
    }
  }

  /** The pair's error, or null if it was not assessed. */
  public @Nullable TensorError of(Difference difference) {
    return errors.get(PairKey.of(difference));
  }
}
