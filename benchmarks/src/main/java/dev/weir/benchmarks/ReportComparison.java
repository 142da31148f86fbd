package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;

/**
 * Measures {@code weir report} and {@code weir shake}, and prints those tables of {@code
 * docs/reference/performance.md}.
 */
public final class ReportComparison {
  private static final int RUNS = 5;
  private static final int LAUNCHES = 250_000;
  private static final int SCHEDULES = 20;
  private static final String RACE =
      """
      {"op":"launch","stream":"s0","name":"one","writes":[{"buffer":"b0"}]}
      {"op":"launch","stream":"late","name":"other","reads":[{"buffer":"b0"}]}
      """;

  private ReportComparison() {}

  /** Takes the checkout, a folder to work in, and the built {@code two_queues.c}. */
  public static void main(String[] arguments) throws IOException {
    String weir = arguments[0] + "/weir";
    Path trace = Workload.write(Path.of(arguments[1], "trace.jsonl"), false, LAUNCHES);
    Files.writeString(trace, RACE, StandardOpenOption.APPEND);
    Path page = trace.resolveSibling("page.html");
    double check = seconds(1, weir, "check", trace.toString());
    double report = seconds(1, weir, "report", "--out", page.toString(), trace.toString());
    try (var lines = Files.lines(trace)) {
      System.out.printf(
          "%n| %,d events | Seconds | Ratio | Page |%n|---|--:|--:|--:|%n", lines.count());
    }
    System.out.printf("| `weir check` | %.2f | 1.00 | |%n", check);
    System.out.printf(
        "| `weir report` | %.2f | %.2f | %d KiB |%n",
        report, report / check, Files.size(page) / 1024);

    String out = "--out=" + trace.resolveSibling("out");
    System.out.println(
        "\n| Program | `weir run` | A run of `weir shake` | Ratio |\n|---|--:|--:|--:|");
    for (List<String> program :
        List.of(
            List.of(arguments[0] + "/examples/Pipeline.java"), List.of(arguments[2], "fixed"))) {
      double once = seconds(0, join(List.of(weir, "run", out, "--"), program));
      double shaken =
          seconds(0, join(List.of(weir, "shake", out, "--runs=" + SCHEDULES, "--"), program))
              / (SCHEDULES + 1);
      System.out.printf(
          "| `%s` | %.2f s | %.2f s | %.2f |%n",
          Path.of(program.getFirst()).getFileName(), once, shaken, shaken / once);
    }
  }

  private static String[] join(List<String> command, List<String> program) {
    return Stream.concat(command.stream(), program.stream()).toArray(String[]::new);
  }

  /**
   * The median time of a command that must exit with this code. Its {@code --out=} folder is
   * removed each time.
   */
  private static double seconds(int exit, String... command) throws IOException {
    String[] checked =
        join(
            List.of("sh", "-c", "\"$@\" >/dev/null 2>&1; test $? = " + exit, "-"),
            List.of(command));
    double[] times = new double[RUNS];
    for (int i = 0; i < RUNS; i++) {
      times[i] = Measure.seconds(() -> Measure.run(checked));
      if (command[2].startsWith("--out=")) {
        var _ = Measure.run("rm", "-r", command[2].substring("--out=".length()));
      }
    }
    return Measure.median(times);
  }
}
