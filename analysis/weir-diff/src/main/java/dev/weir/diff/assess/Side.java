package dev.weir.diff.assess;

import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import org.jspecify.annotations.Nullable;

/** One of the two runs. */
enum Side {
  EXPECTED,
  ACTUAL;

  @Nullable TensorEntry entryOf(Difference difference) {
    return this == EXPECTED ? difference.expected() : difference.actual();
  }

  Side other() {
    return this == EXPECTED ? ACTUAL : EXPECTED;
  }

  /** The run's name in a sentence. */
  @Override
  public String toString() {
    return this == EXPECTED ? "the expected run" : "the actual run";
  }
}
