package dev.weir.benchmarks;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.runner.RunnerException;

/**
 * Measures a launch on OpenCL beside its peers, and prints that table of {@code
 * docs/performance.md}.
 */
public final class OpenClComparison {
  private static final int PEER_RUNS = 3;

  private OpenClComparison() {}

  /** Takes the built {@code launch_peer.c}. */
  public static void main(String[] arguments) throws IOException, RunnerException {
    double c = Measure.median(PEER_RUNS, arguments[0]);
    double flushed = Measure.median(PEER_RUNS, arguments[0], "flush");
    Map<String, Double> java = Measure.scores(OpenClBenchmark.class);
    System.out.println("\n| Launch on OpenCL | ns | Of C's |\n|---|--:|--:|");
    for (var row :
        List.of(
            Map.entry("C", c),
            Map.entry("C, with a flush after each", flushed),
            Map.entry("Weir", Measure.score(java, "weir")),
            Map.entry("LWJGL", Measure.score(java, "lwjgl")),
            Map.entry("JOCL", Measure.score(java, "jocl")))) {
      System.out.printf(
          "| %s | %,.0f | %.2f |%n", row.getKey(), row.getValue(), row.getValue() / c);
    }
  }
}
