package dev.weir.benchmarks;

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

/** Runs JMH benchmarks. */
final class Jmh {
  private Jmh() {}

  static Collection<RunResult> run(Class<?> benchmark, ChainedOptionsBuilder options)
      throws RunnerException {
    return new Runner(
            options
                .include(benchmark.getName())
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT)
                .build())
        .run();
  }

  /**
   * Runs a benchmark class. Its scores are keyed by method name, followed by the {@code live}
   * parameter where there is one.
   */
  static Map<String, Double> scores(Class<?> benchmark) throws RunnerException {
    var scores = new HashMap<String, Double>();
    for (RunResult result : run(benchmark, new OptionsBuilder())) {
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
