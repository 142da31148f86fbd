package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/**
 * Measures the sanitizer beside PyTorch's, and the cost of a launch, and prints those tables of
 * {@code docs/reference/performance.md}.
 */
public final class SanitizerComparison {
  private static final int PEER_RUNS = 3;
  private static final int PROCESS_RUNS = 11;

  private record Footprint(double seconds, long residentMib) {}

  private final Path root;
  private final String python;
  private final Path work;

  private SanitizerComparison(Path root, String python, Path work) {
    this.root = root;
    this.python = python;
    this.work = work;
  }

  /** Takes the checkout, a Python that has PyTorch, and a folder for the traces. */
  public static void main(String[] arguments) throws IOException, RunnerException {
    var comparison =
        new SanitizerComparison(Path.of(arguments[0]), arguments[1], Path.of(arguments[2]));
    for (String workload : List.of("plain", "pooled")) {
      comparison.sanitizer(workload);
    }
    launch();
  }

  private void sanitizer(String workload) throws IOException, RunnerException {
    boolean pooled = workload.equals("pooled");
    Path trace = Workload.write(work.resolve(workload + ".jsonl"), pooled, Workload.LAUNCHES);
    double shallow = peer(trace, "shallow");
    double stubbed = peer(trace, "stubbed");
    double inProcess =
        Jmh.run(SanitizerBenchmark.class, new OptionsBuilder().param("workload", workload))
            .iterator()
            .next()
            .getPrimaryResult()
            .getScore();
    Footprint whole = check(trace, PROCESS_RUNS);
    Path longTrace = Workload.write(work.resolve("long.jsonl"), pooled, 10 * Workload.LAUNCHES);
    Footprint tenfold = check(longTrace, 1);
    Files.delete(longTrace);

    System.out.printf("%n%s workload, %,d MB%n%n", workload, Files.size(trace) / 1_000_000);
    System.out.println(
        "| Checker | Launches/s | Ratio | Seconds | Peak resident |\n|---|--:|--:|--:|--:|");
    row("PyTorch `EventHandler`, shallow stacks", shallow, shallow, "| |");
    row("PyTorch `EventHandler`, no stacks", stubbed, shallow, "| |");
    row("Weir, in process", inProcess, shallow, "| |");
    row("`weir check`, whole process", Workload.LAUNCHES / whole.seconds, shallow, cells(whole));
    row(
        "`weir check`, ten times the launches",
        10 * Workload.LAUNCHES / tenfold.seconds,
        shallow,
        cells(tenfold));
  }

  private static void launch() throws RunnerException {
    System.out.println("\n| Launch | ns | Bytes allocated |\n|---|--:|--:|");
    for (RunResult result :
        Jmh.run(LaunchBenchmark.class, new OptionsBuilder().addProfiler(GCProfiler.class))) {
      System.out.printf(
          "| %s | %,.0f | %,.0f |%n",
          Boolean.parseBoolean(result.getParams().getParam("listener"))
              ? "One listener"
              : "No listener",
          result.getPrimaryResult().getScore(),
          Objects.requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
              .getScore());
    }
  }

  private double peer(Path trace, String stacks) throws IOException {
    return Measure.median(
        PEER_RUNS,
        python,
        root.resolve("benchmarks/csan_peer.py").toString(),
        trace.toString(),
        stacks);
  }

  private Footprint check(Path trace, int runs) throws IOException {
    Path usage = work.resolve("usage");
    double[] seconds = new double[runs];
    long residentKib = 0;
    for (int i = 0; i < runs; i++) {
      long start = System.nanoTime();
      Measure.run(
          "/usr/bin/time",
          "--format=%M",
          "--output=" + usage,
          root.resolve("weir").toString(),
          "check",
          "--strict",
          trace.toString());
      seconds[i] = (System.nanoTime() - start) / 1e9;
      residentKib = Math.max(residentKib, Long.parseLong(Files.readString(usage).strip()));
    }
    return new Footprint(Measure.median(seconds), residentKib / 1024);
  }

  private static String cells(Footprint footprint) {
    return "%.2f | %d MiB |".formatted(footprint.seconds, footprint.residentMib);
  }

  private static void row(String checker, double rate, double peerRate, String rest) {
    System.out.printf("| %s | %,.0f | %.1fx | %s%n", checker, rate, rate / peerRate, rest);
  }
}
