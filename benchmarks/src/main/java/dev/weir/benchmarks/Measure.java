package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs benchmarks and peers. */
final class Measure {
  private Measure() {}

  static Collection<RunResult> jmh(Class<?> benchmark, ChainedOptionsBuilder options)
      throws RunnerException {
    return new Runner(
            options
                .include(benchmark.getName())
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT)
                .build())
        .run();
  }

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
  interface Job {
    String run() throws IOException;
  }

  static double seconds(Job job) throws IOException {
    long start = System.nanoTime();
    var _ = job.run();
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

  /** By method name, followed by the count of live blocks where there is one. */
  static Map<String, Double> scores(Class<?> benchmark) throws RunnerException {
    var scores = new HashMap<String, Double>();
    for (RunResult result : jmh(benchmark, new OptionsBuilder())) {
      scores.put(
          result.getPrimaryResult().getLabel()
              + Objects.toString(result.getParams().getParam("live"), ""),
          result.getPrimaryResult().getScore());
    }
    return scores;
  }

  static double score(Map<String, Double> scores, String name) {
    return Objects.requireNonNull(scores.get(name), name);
  }
}
