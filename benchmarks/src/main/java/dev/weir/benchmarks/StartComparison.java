package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Measures the fixed cost of {@code weir run}, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class StartComparison {
  private static final int ROUNDS = 21;
  private static final String TRACE =
      """
      {"op":"launch","stream":"a"}
      {"op":"device_sync"}
      """;

  /** A row's command is a line of shell, in which {@code $0} is the launcher. */
  private record Row(String label, String command) {}

  /** The first is the peer. */
  private static final List<Row> ROWS =
      List.of(
          new Row("`weir check` of a tiny trace", "\"$0\" check tiny.jsonl"),
          new Row("`weir run -- true`", "\"$0\" run -- true"),
          new Row("The same, with an inherited descriptor", "\"$0\" run -- true 7</dev/null"),
          new Row(
              "The same, with an option that needs picocli", "\"$0\" run --color auto -- true"));

  private StartComparison() {}

  /** Takes the launcher. */
  public static void main(String[] arguments) throws IOException {
    String weir = Path.of(arguments[0]).toAbsolutePath().toString();
    Path folder = Files.createTempDirectory("weir-bench");
    double[][] seconds = new double[ROWS.size()][ROUNDS];
    try {
      Files.writeString(folder.resolve("tiny.jsonl"), TRACE);
      for (int round = 0; round < ROUNDS; round++) {
        for (int row = 0; row < ROWS.size(); row++) {
          String script = "cd \"$1\" && exec " + ROWS.get(row).command() + " 2>&1";
          seconds[row][round] =
              Measure.seconds(() -> Measure.run("sh", "-c", script, weir, folder.toString()));
        }
      }
    } finally {
      var _ = Measure.run("rm", "-r", folder.toString());
    }
    System.out.println("\n| Command | Seconds | Ratio |\n|---|--:|--:|");
    for (int row = 0; row < ROWS.size(); row++) {
      double median = Measure.median(seconds[row]);
      System.out.printf(
          "| %s | %.2f | %.2f |%n",
          ROWS.get(row).label(), median, median / Measure.median(seconds[0]));
    }
  }
}
