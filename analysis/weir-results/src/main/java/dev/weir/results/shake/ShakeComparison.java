package dev.weir.results.shake;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;

/** Compares the dumps of two runs of a shake, in the same way for its verdict and for its page. */
public final class ShakeComparison {
  private ShakeComparison() {}

  /** Compares them with the default tolerances, on every core. */
  public static Comparison compare(TensorSet programOrder, TensorSet shaken) throws IOException {
    int threads = Runtime.getRuntime().availableProcessors();
    return new RunComparer(CompareOptions.STANDARD, threads, new ReadProgress())
        .compareWithoutAssessment(programOrder, shaken);
  }
}
