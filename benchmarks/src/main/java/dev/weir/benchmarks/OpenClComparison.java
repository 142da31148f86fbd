package dev.weir.benchmarks;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/**
 * Measures a launch on OpenCL beside its peers, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class OpenClComparison {
  /**
   * The rows are measured in turn, since a machine can be slow for longer than one row's runs take.
   */
  private static final int ROUNDS = 6;

  /** As many as JMH's measured iterations. */
  private static final int PEER_RUNS = 4;

  private OpenClComparison() {}

  /** Takes the built {@code launch_peer.c}. */
  public static void main(String[] arguments) throws IOException, RunnerException {
    // The rows differ by less than a shared machine's noise. Noise only adds time, so take each
    // row's minimum.
    double c = Double.MAX_VALUE;
    double likeWeir = Double.MAX_VALUE;
    Map<String, Double> java = new HashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < PEER_RUNS; i++) {
        c = Math.min(c, Double.parseDouble(Measure.run(arguments[0])));
        likeWeir = Math.min(likeWeir, Double.parseDouble(Measure.run(arguments[0], "like-weir")));
      }
      for (RunResult run : Jmh.run(OpenClBenchmark.class, new OptionsBuilder().forks(1))) {
        java.merge(
            run.getPrimaryResult().getLabel(),
            run.getPrimaryResult().getStatistics().getMin(),
            Math::min);
      }
    }
    System.out.println("\n| Launch on OpenCL | ns | Of C's |\n|---|--:|--:|");
    for (var row :
        List.of(
            Map.entry("C", c),
            Map.entry("C, with a second thread, profiling, sub-buffers and a flush", likeWeir),
            Map.entry("Weir", Jmh.score(java, "weir")),
            Map.entry("Weir, with other buffers each time", Jmh.score(java, "weirRotating")),
            Map.entry("LWJGL", Jmh.score(java, "lwjgl")),
            Map.entry("JOCL", Jmh.score(java, "jocl")))) {
      System.out.printf(
          "| %s | %,.0f | %.2f |%n", row.getKey(), row.getValue(), row.getValue() / c);
    }
  }
}
