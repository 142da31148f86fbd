package dev.weir.benchmarks;

import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Measures how long workers take to start, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class WorkersComparison {
  private static final int ROUNDS = 7;
  private static final List<Integer> COUNTS = List.of(1, 4, 16);
  private static final String WEIR = "\"$weir\" run --out \"$out\" -n $n -- ";
  private static final String MPI = "mpirun.openmpi --allow-run-as-root --oversubscribe -n $n ";
  private static final String JVM =
      "\"$java\" -cp \"$classes\" '" + BarrierProgram.class.getName() + "'";

  /**
   * Pairs of commands: Weir's, and then its peer's. Without {@code weir run} the ranks need a
   * folder to meet in.
   */
  private static final List<String> COMMANDS =
      List.of(WEIR + "true", MPI + "true", WEIR + JVM, "WEIR_RUN_DIR=$out " + MPI + JVM);

  /** Opens a device, and waits for the other ranks at a barrier. */
  public static final class BarrierProgram {
    private BarrierProgram() {}

    /** Takes no arguments. */
    public static void main(String[] arguments) {
      try (var _ = Device.open()) {
        World.current().barrier();
      }
    }
  }

  private WorkersComparison() {}

  /** Takes the launcher. */
  public static void main(String[] arguments) throws IOException {
    System.out.println(
        "\n| Workers | `true` under Weir | Under `mpirun` | Ratio | A JVM under Weir | Under `mpirun` | Ratio |\n|--:|--:|--:|--:|--:|--:|--:|");
    for (int count : COUNTS) {
      double[][] seconds = new double[COMMANDS.size()][ROUNDS];
      for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COMMANDS.size(); i++) {
          seconds[i][round] = time(COMMANDS.get(i), arguments[0], count);
        }
      }
      System.out.print("| " + count + " |");
      for (int i = 0; i < COMMANDS.size(); i += 2) {
        double own = Measure.median(seconds[i]);
        double peers = Measure.median(seconds[i + 1]);
        System.out.printf(" %.2f s | %.2f s | %.1f |", own, peers, own / peers);
      }
      System.out.println();
    }
  }

  private static double time(String command, String weir, int count) throws IOException {
    Path out = Files.createTempDirectory("weir-bench");
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    try {
      return Measure.seconds(
          () ->
              Measure.run(
                  "sh",
                  "-c",
                  "weir=$1 out=$2 n=$3 java=$4 classes=$5; " + command + " 2>&1",
                  "-",
                  weir,
                  out.toString(),
                  "" + count,
                  java,
                  System.getProperty("java.class.path")));
    } finally {
      var _ = Measure.run("rm", "-r", out.toString());
    }
  }
}
