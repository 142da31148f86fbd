package dev.weir.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Measures what the OpenCL layer costs a program, and prints that table of {@code
 * docs/reference/performance.md}.
 */
public final class LayerComparison {
  private static final int RUNS = 7;

  /** Three arguments are set for each launch. */
  private static final int CALLS = 4;

  private static final List<String> FFMPEG =
      List.of(
          ("ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc=s=320x240:d=10"
                  + " -vf format=yuv420p,hwupload,avgblur_opencl,unsharp_opencl,hwdownload,format=yuv420p -f md5 -")
              .split(" ", -1));

  private final String weir;

  private LayerComparison(String weir) {
    this.weir = weir;
  }

  /** Takes the launcher, and the built {@code launch_peer.c}. */
  public static void main(String[] arguments) throws IOException {
    var comparison = new LayerComparison(arguments[0]);
    List<String> peer = List.of(arguments[1]);
    // This also fills PoCL's cache of kernels, and Weir's.
    if (!run(FFMPEG).equals(comparison.traced(FFMPEG))) {
      throw new IOException("ffmpeg's output differs when it is traced");
    }
    double[] best = new double[5];
    Arrays.fill(best, Double.MAX_VALUE);
    for (int round = 0; round < RUNS; round++) {
      best[0] = Math.min(best[0], Double.parseDouble(run(peer)));
      best[1] = Math.min(best[1], Double.parseDouble(comparison.traced(peer, "--no-sites")));
      best[2] = Math.min(best[2], Double.parseDouble(comparison.traced(peer)));
      best[3] = Math.min(best[3], Measure.seconds(() -> run(FFMPEG)));
      best[4] = Math.min(best[4], Measure.seconds(() -> comparison.traced(FFMPEG)));
    }
    System.out.println("\n| Under `weir run` | Alone | Traced | Cost |\n|---|--:|--:|--:|");
    String row = "| A launch from C, %s | %,.0f ns | %,.0f ns | %,.0f ns a call |%n";
    System.out.printf(row, "with `--no-sites`", best[0], best[1], (best[1] - best[0]) / CALLS);
    System.out.printf(row, "with sites", best[0], best[2], (best[2] - best[0]) / CALLS);
    System.out.printf(
        "| FFmpeg, whole process | %.2f s | %.2f s | %.1f%% |%n",
        best[3], best[4], 100 * (best[4] / best[3] - 1));
  }

  private String traced(List<String> program, String... options) throws IOException {
    Path folder = Files.createTempDirectory("weir-bench");
    try {
      var command =
          new ArrayList<>(
              List.of("sh", "-c", "\"$@\" 2>/dev/null", "-", weir, "run", "--out=" + folder));
      command.addAll(List.of(options));
      command.add("--");
      command.addAll(program);
      return run(command);
    } finally {
      var _ = Measure.run("rm", "-r", folder.toString());
    }
  }

  private static String run(List<String> command) throws IOException {
    return Measure.run(command.toArray(String[]::new));
  }
}
