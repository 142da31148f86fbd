package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Measures what two shortcuts of the {@code weir} command gain: parsing plain arguments without
 * picocli, and trimming the heap. It prints those rows of {@code docs/reference/performance.md}.
 */
public final class CommandLineComparison {
  private static final int ROUNDS = 11;
  private static final int LONG_TRACE_LAUNCHES = 4 * Workload.LAUNCHES;

  private CommandLineComparison() {}

  /** Takes the launcher, a folder for the traces, and a small tensor file. */
  public static void main(String[] arguments) throws IOException {
    String weir = arguments[0];
    Path folder = Path.of(arguments[1]);
    String shortTrace = Workload.write(folder.resolve("short.jsonl"), false, 100).toString();

    System.out.println("\n| Shortcut | With it | Without it | Ratio |\n|---|--:|--:|--:|");
    parsing(weir, "check", shortTrace, "--strict");
    parsing(weir, "diff", arguments[2], arguments[2]);
    heap(weir, Workload.write(folder.resolve("long.jsonl"), true, LONG_TRACE_LAUNCHES));
  }

  /** {@code --color auto} is the default, but only picocli parses it. */
  private static void parsing(String weir, String command, String first, String second)
      throws IOException {
    double[] byHand = new double[ROUNDS];
    double[] byPicocli = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      byHand[round] = Measure.seconds(() -> Measure.run(weir, command, first, second));
      byPicocli[round] =
          Measure.seconds(() -> Measure.run(weir, command, "--color", "auto", first, second));
    }
    double with = Measure.median(byHand);
    double without = Measure.median(byPicocli);
    System.out.printf(
        "| `weir %s` of a tiny input, parsed without picocli | %.2f s | %.2f s | %.2f |%n",
        command, with, without, without / with);
  }

  private static void heap(String weir, Path trace) throws IOException {
    double with = residentMib(weir, trace, "");
    double without = residentMib(weir, trace, "-XX:+DisableExplicitGC");
    Files.delete(trace);
    System.out.printf(
        "| `weir check` of %,d launches, with its heap trimmed | %.0f MiB | %.0f MiB | %.2f |%n",
        LONG_TRACE_LAUNCHES, with, without, without / with);
  }

  private static double residentMib(String weir, Path trace, String javaOptions)
      throws IOException {
    Path usage = trace.resolveSibling("usage");
    var _ =
        Measure.run(
            "/usr/bin/time",
            "--format=%M",
            "--output=" + usage,
            "env",
            "WEIR_JAVA_OPTIONS=" + javaOptions,
            weir,
            "check",
            trace.toString());
    return Double.parseDouble(Files.readString(usage).strip()) / 1024;
  }
}
