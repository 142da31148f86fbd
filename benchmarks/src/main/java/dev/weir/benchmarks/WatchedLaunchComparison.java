package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Measures what {@code weir run} adds to a Java program's launch, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class WatchedLaunchComparison {
  /** The unwatched program makes more launches, so that its rounds last about as long. */
  private static final int UNWATCHED_FACTOR = 10;

  /** Three rounds of them stay under the default limit on a stored trace. */
  private static final int DEFAULT_LAUNCHES = 400_000;

  private WatchedLaunchComparison() {}

  /** Takes the launcher, and optionally the launches in a watched round and the number of runs. */
  public static void main(String[] arguments) throws IOException {
    int launches = arguments.length > 1 ? Integer.parseInt(arguments[1]) : DEFAULT_LAUNCHES;
    int runs = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 5;
    double[][] unwatched = new double[2][runs];
    double[][] watched = new double[2][runs];
    for (int run = 0; run < runs; run++) {
      note(
          unwatched, run, Measure.run(program(UNWATCHED_FACTOR * launches).toArray(String[]::new)));
      note(watched, run, watch(arguments[0], program(launches)));
    }
    System.out.println("\n| A launch on the CPU driver | Elapsed | Ratio | CPU time | Ratio |");
    System.out.println("|---|--:|--:|--:|--:|");
    printRow("Unwatched", unwatched, unwatched);
    printRow("Under `weir run`", watched, unwatched);
  }

  private static List<String> program(int launches) {
    return List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-cp",
        System.getProperty("java.class.path"),
        TinyLaunches.class.getName(),
        Integer.toString(launches));
  }

  private static String watch(String weir, List<String> program) throws IOException {
    Path folder = Files.createTempDirectory("weir-bench");
    try {
      var command = new ArrayList<>(List.of("sh", "-c", "\"$@\" 2>/dev/null", "-"));
      // With --strict, a program that went unchecked fails, and does not pass for a fast one.
      command.addAll(List.of(weir, "run", "--strict", "--out=" + folder, "--"));
      command.addAll(program);
      return Measure.run(command.toArray(String[]::new));
    } finally {
      var _ = Measure.run("rm", "-r", folder.toString());
    }
  }

  private static void note(double[][] times, int run, String output) {
    String[] printed = output.strip().split(" ", -1);
    for (int column = 0; column < times.length; column++) {
      times[column][run] = Double.parseDouble(printed[column]);
    }
  }

  private static void printRow(String name, double[][] times, double[][] peer) {
    System.out.print("| " + name + " |");
    for (int column = 0; column < times.length; column++) {
      double nanos = Measure.median(times[column]);
      System.out.printf(" %,.0f ns | %.1fx |", nanos, nanos / Measure.median(peer[column]));
    }
    System.out.println();
  }
}
