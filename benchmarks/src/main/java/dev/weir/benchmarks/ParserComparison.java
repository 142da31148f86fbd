package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/**
 * Measures what the trace reader's fast line parser gains over Jackson alone, and prints those
 * tables of {@code docs/reference/performance.md}. Both ways run the same build; see {@link
 * Workload#indent}.
 */
public final class ParserComparison {
  private static final int ROUNDS = 7;
  private static final List<String> WORKLOADS = List.of("plain", "pooled");

  private ParserComparison() {}

  /** Takes the launcher, and a folder for the traces. */
  public static void main(String[] arguments) throws IOException, RunnerException {
    wholeProcess(arguments[0], Path.of(arguments[1]));
    readerAlone();
  }

  private static void wholeProcess(String weir, Path folder) throws IOException {
    System.out.println(
        "\n| `weir check`, CPU time | Fast parser | Jackson alone | Ratio |\n|---|--:|--:|--:|");
    for (String workload : WORKLOADS) {
      Path trace =
          Workload.write(
              folder.resolve(workload + ".jsonl"), workload.equals("pooled"), Workload.LAUNCHES);
      Path indented = Workload.indent(trace, folder.resolve("indented.jsonl"));
      double[] fastRuns = new double[ROUNDS];
      double[] jacksonRuns = new double[ROUNDS];
      for (int round = 0; round < ROUNDS; round++) {
        fastRuns[round] = cpuSeconds(weir, trace);
        jacksonRuns[round] = cpuSeconds(weir, indented);
      }
      Files.delete(indented);
      double fast = Measure.median(fastRuns);
      double jackson = Measure.median(jacksonRuns);
      System.out.printf(
          "| %s, %d MB | %.2f s | %.2f s | %.2f |%n",
          workload, Files.size(trace) / 1_000_000, fast, jackson, jackson / fast);
    }
  }

  private static void readerAlone() throws RunnerException {
    System.out.println(
        "\n| Reading alone | Fast parser | Jackson alone | Jackson's tokens, with no events |\n|---|--:|--:|--:|");
    for (String workload : WORKLOADS) {
      Map<String, Double> millis = new HashMap<>();
      for (RunResult run :
          Jmh.run(ParserBenchmark.class, new OptionsBuilder().param("workload", workload))) {
        millis.put(run.getPrimaryResult().getLabel(), run.getPrimaryResult().getScore());
      }
      System.out.printf(
          "| %s | %,.0f ms | %,.0f ms | %,.0f ms |%n",
          workload,
          Jmh.score(millis, "fastPath"),
          Jmh.score(millis, "jackson"),
          Jmh.score(millis, "jacksonTokens"));
    }
  }

  /** The user and system time of a whole {@code weir check}, on all its threads. */
  private static double cpuSeconds(String weir, Path trace) throws IOException {
    Path usage = trace.resolveSibling("usage");
    var _ =
        Measure.run(
            "/usr/bin/time",
            "--format=%U %S",
            "--output=" + usage,
            weir,
            "check",
            "--strict",
            trace.toString());
    return Arrays.stream(Files.readString(usage).strip().split(" ", -1))
        .mapToDouble(Double::parseDouble)
        .sum();
  }
}
