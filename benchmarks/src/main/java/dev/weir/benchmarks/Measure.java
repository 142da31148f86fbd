package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Runs and times commands. It does not use JMH, which the GPU bundle does not include. */
final class Measure {
  private Measure() {}

  static String run(String... command) throws IOException {
    Process process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(String.join(" ", command) + " failed: " + output);
    }
    return output;
  }

  /** Something that runs a command. */
  interface TimedCommand {
    String run() throws IOException;
  }

  static double seconds(TimedCommand command) throws IOException {
    long start = System.nanoTime();
    var _ = command.run();
    return (System.nanoTime() - start) / 1e9;
  }

  static double median(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }

  /** The median of the number that a command prints. */
  static double median(int runs, String... command) throws IOException {
    double[] values = new double[runs];
    for (int i = 0; i < runs; i++) {
      values[i] = Double.parseDouble(run(command));
    }
    return median(values);
  }
}
