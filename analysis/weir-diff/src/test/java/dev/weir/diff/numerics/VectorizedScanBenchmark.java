package dev.weir.diff.numerics;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;

/**
 * Measures the first pass of a comparison with and without {@link VectorizedScan}, on one thread.
 * It is here because that choice is not visible outside the package. {@code scripts/bench} runs it.
 */
final class VectorizedScanBenchmark {
  private static final int ROUNDS = 9;

  private VectorizedScanBenchmark() {}

  /** Takes {@code vectorized} or {@code plain}, and two files of one tensor each. */
  public static void main(String[] arguments) throws IOException {
    boolean vectorize = arguments[0].equals("vectorized");
    StoredTensor expected = onlyTensor(arguments[1]);
    StoredTensor actual = onlyTensor(arguments[2]);
    double rtol = new Tolerance.ByType().boundFor(expected.type(), actual.type()).rtol();
    Duration[] times = new Duration[ROUNDS];
    double maxError = 0;
    try (var executor = new OrderedExecutor(1)) {
      var scan = new PairedScan(expected, actual, executor, new ReadProgress());
      for (int round = 0; round < ROUNDS; round++) {
        Duration before = cpuTime();
        maxError = scan.run(() -> new ErrorStatistics(rtol, vectorize)).maxAbs;
        times[round] = cpuTime().minus(before);
      }
    }
    long first = times[0].toMillis();
    Arrays.sort(times);
    System.out.printf(
        "%s: first pass %d ms of CPU time, median %d ms; largest error %g%n",
        arguments[0], first, times[ROUNDS / 2].toMillis(), maxError);
  }

  private static StoredTensor onlyTensor(String file) throws IOException {
    return (StoredTensor) TensorFiles.read(Path.of(file)).firstEntry().getValue();
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
