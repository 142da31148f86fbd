package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Measures {@code weir diff} beside numpy and {@code cat}, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class DiffComparison {
  private static final int ROUNDS = 7;

  /**
   * A shell command, in which {@code $weir}, {@code $python} and {@code $peer} are set.
   *
   * @param verdict what a line of its output must start with
   */
  private record DiffCommandRow(String label, String command, String verdict) {
    boolean isVerdictOf(String output) {
      return verdict.isEmpty() || output.lines().anyMatch(line -> line.strip().startsWith(verdict));
    }
  }

  private static final String NUMPY = "\"$python\" \"$peer\" ";
  private static final String WEIR = "\"$weir\" diff ";
  private static final DiffCommandRow CAT =
      new DiffCommandRow("`cat` of both", "cat expected/* close/* >/dev/null", "");
  private static final List<DiffCommandRow> ROWS =
      List.of(
          new DiffCommandRow("numpy, tuned by hand", NUMPY + "tuned expected close", "close"),
          new DiffCommandRow("numpy, plain", NUMPY + "plain expected close", "close"),
          CAT,
          new DiffCommandRow("`weir diff`", WEIR + "expected close", "close"),
          new DiffCommandRow(
              "`weir diff --threads 1`", WEIR + "--threads 1 expected close", "close"),
          new DiffCommandRow(
              "`weir diff`, identical folders", WEIR + "expected expected", "identical"),
          new DiffCommandRow(
              "`weir diff`, every element wrong", WEIR + "expected wrong || true", "different"),
          new DiffCommandRow(
              "`weir diff`, one tensor of 1 GiB, `-Xmx32m`",
              "WEIR_JAVA_OPTIONS=-Xmx32m " + WEIR + "expected.npy close.npy",
              "close"));

  private DiffComparison() {}

  /** Takes the checkout, a Python that has numpy, and an empty folder with room for 5 GiB. */
  public static void main(String[] arguments) throws IOException {
    String peer = Path.of(arguments[0], "benchmarks/diff_peer.py").toString();
    Path usage = Path.of(arguments[2], "usage");
    var _ = Measure.run(arguments[1], peer, "make", arguments[2]);
    var _ = Measure.run("sync");
    double[][] seconds = new double[ROWS.size()][ROUNDS];
    long[] residentKib = new long[ROWS.size()];
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < ROWS.size(); i++) {
        String script = "cd \"$1\"; weir=$2/weir python=$3 peer=$4; " + ROWS.get(i).command;
        long start = System.nanoTime();
        String output =
            Measure.run(
                "/usr/bin/time",
                "--format=%M",
                "--output=" + usage,
                "sh",
                "-c",
                script,
                "-",
                arguments[2],
                arguments[0],
                arguments[1],
                peer);
        seconds[i][round] = (System.nanoTime() - start) / 1e9;
        residentKib[i] = Math.max(residentKib[i], Long.parseLong(Files.readString(usage).strip()));
        if (!ROWS.get(i).isVerdictOf(output)) {
          throw new IOException(ROWS.get(i).label + " gave the wrong verdict: " + output);
        }
      }
    }
    System.out.println(
        "\n| Two folders of 1 GiB | Seconds | Of `cat`'s | Of tuned numpy's | Peak resident |\n|---|--:|--:|--:|--:|");
    for (int i = 0; i < ROWS.size(); i++) {
      double median = Measure.median(seconds[i]);
      System.out.printf(
          "| %s | %.2f | %.2f | %.2f | %d MiB |%n",
          ROWS.get(i).label,
          median,
          median / Measure.median(seconds[ROWS.indexOf(CAT)]),
          median / Measure.median(seconds[0]),
          residentKib[i] / 1024);
    }
  }
}
