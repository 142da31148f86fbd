package dev.weir.report.diff;

import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import org.jspecify.annotations.Nullable;

/** Identifies a pair of tensors, and is much cheaper to hash than its {@link Difference}. */
public record PairKey(
    TensorEntry.RunPosition position, @Nullable String expected, @Nullable String actual) {
  /** The key of a pair, or of an unpaired tensor. */
  public static PairKey of(Difference difference) {
    return new PairKey(
        difference.position(), nameOf(difference.expected()), nameOf(difference.actual()));
  }

  /** Whether two differences are about the same tensors. */
  public static boolean same(Difference one, @Nullable Difference other) {
    return other != null && of(one).equals(of(other));
  }

  private static @Nullable String nameOf(@Nullable TensorEntry entry) {
    return entry == null ? null : entry.name();
  }
}
