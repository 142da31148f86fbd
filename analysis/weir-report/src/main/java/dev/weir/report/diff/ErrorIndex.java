package dev.weir.report.diff;

import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the error that an assessment gives a pair of tensors. */
public final class ErrorIndex {
  /** Identifies a pair, and is much cheaper to hash than its {@link Difference}. */
  public record PairKey(
      TensorEntry.RunPosition position, @Nullable String expected, @Nullable String actual) {
    /** The key of a pair, or of an unpaired tensor. */
    public static PairKey of(Difference difference) {
      return new PairKey(
          difference.position(), nameOf(difference.expected()), nameOf(difference.actual()));
    }

    private static @Nullable String nameOf(@Nullable TensorEntry entry) {
      return entry == null ? null : entry.name();
    }
  }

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
