package dev.weir.benchmarks;

import dev.weir.runtime.MemoryStatistics;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.runner.RunnerException;

/**
 * Measures the memory pool and graphs, and prints their tables of {@code
 * docs/reference/performance.md}.
 */
public final class PoolComparison {
  private PoolComparison() {}

  /** Takes the folder of the recorded allocations, which may be absent. */
  public static void main(String[] arguments) throws IOException, RunnerException {
    allocation();
    packing(Path.of(arguments[0]));
    replay();
  }

  private static void allocation() throws RunnerException {
    Map<String, Double> nanos = Jmh.scores(PoolBenchmark.class);
    double arena = Jmh.score(nanos, "sharedArena");
    System.out.println(
        "\n| Allocate and free | Live blocks | ns | Of the arena's |\n|---|--:|--:|--:|");
    System.out.printf("| `Arena.ofShared()` | | %,.0f | 1 |%n", arena);
    for (String pattern : List.of("temporary", "replacement")) {
      for (int live : new int[] {1_000, 10_000, 100_000}) {
        double pool = Jmh.score(nanos, pattern + live);
        System.out.printf(
            "| Pool, %s | %,d | %,.0f | 1/%.0f |%n", pattern, live, pool, arena / pool);
      }
    }
    for (int live : new int[] {1_000, 100_000}) {
      System.out.printf(
          "| Replacing a plain 272-byte object | %,d | %,.0f | |%n",
          live, Jmh.score(nanos, "plainObjects" + live));
    }
  }

  private static void packing(Path folder) throws IOException {
    System.out.println(
        "\n| Recording | Peak use | Peak reserved | Share | Driver calls |\n|---|--:|--:|--:|--:|");
    for (String name : List.of("transformer-training.csv", "transformer-inference.csv")) {
      if (!Files.exists(folder.resolve(name))) {
        System.out.printf("| `%s` is not in %s, so it is skipped | | | | |%n", name, folder);
        continue;
      }
      MemoryStatistics statistics = RecordedAllocations.replay(folder.resolve(name));
      System.out.printf(
          "| `%s` | %,d MiB | %,d MiB | %.1f%% | %,d for %,d buffers |%n",
          name,
          statistics.peakLiveBytes() >> 20,
          statistics.peakReservedBytes() >> 20,
          100.0 * statistics.peakLiveBytes() / statistics.peakReservedBytes(),
          statistics.driverAllocations(),
          statistics.allocations());
    }
  }

  private static void replay() throws RunnerException {
    Map<String, Double> nanos = Jmh.scores(ReplayBenchmark.class);
    double afresh = Jmh.score(nanos, "afresh");
    System.out.println("\n| 100 launches | Host's ns | Of afresh |\n|---|--:|--:|");
    for (var row :
        List.of(
            Map.entry("afresh", "Launched afresh"),
            Map.entry("stepByStep", "Replayed step by step"),
            Map.entry("driversGraph", "Replayed as the driver's graph"))) {
      double own = Jmh.score(nanos, row.getKey());
      System.out.printf("| %s | %,.0f | %.3f |%n", row.getValue(), own, own / afresh);
    }
  }
}
