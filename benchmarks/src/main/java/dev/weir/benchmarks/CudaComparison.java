package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.FLOAT32;

import dev.weir.runtime.Device;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import java.io.IOException;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Measures what a launch, a pooled allocation and a graph replay cost the host on CUDA, beside
 * {@code cuda_peer.c}. It uses the same loops as that program, and does not use JMH, so that it
 * fits in the GPU bundle.
 */
public final class CudaComparison {
  private static final int ROUNDS = 3;
  private static final int GRAPH_LAUNCHES = 100;

  /** Small enough that the stream's queue never fills, so the host never waits for the GPU. */
  private static final int BATCH = 200;

  private static final int REPLAY_BATCH = 5;

  private static final String PTX =
"""
.version 7.0
.target sm_50
.address_size 64
.visible .entry nothing(.param .u64 a, .param .u64 b, .param .u64 c)
{
  ret;
}
""";

  private static final Kernel NOTHING =
      Kernel.named("nothing")
          .reads("a", FLOAT32)
          .reads("b", FLOAT32)
          .writes("c", FLOAT32)
          .ptx(PTX)
          .build();

  private CudaComparison() {}

  /** Takes the built peer, and then {@code trial} to run everything briefly and print no figure. */
  public static void main(String[] arguments) throws IOException {
    boolean trial = arguments.length > 1;
    int batches = trial ? 2 : 2_000;
    double[] c = new double[4];
    double[] weir = new double[3];
    Arrays.fill(c, Double.MAX_VALUE);
    Arrays.fill(weir, Double.MAX_VALUE);
    for (int round = 0; round < (trial ? 1 : ROUNDS); round++) {
      String printed =
          Measure.run(
              arguments[0], PTX, "" + batches, "" + BATCH, "" + REPLAY_BATCH, "" + GRAPH_LAUNCHES);
      keepBest(c, printed.lines().mapToDouble(Double::parseDouble).toArray());
      keepBest(weir, measure(batches));
    }
    if (trial) {
      System.out.println("Both programs ran. A virtual GPU gives no speed figure.");
      return;
    }
    System.out.println("| Host's ns | C | Weir | Of C's |\n|---|--:|--:|--:|");
    print("A launch", c[0], weir[0]);
    print("Allocate and free, beside `cuMemAllocAsync`", c[1], weir[1]);
    print("A replay of 100 launches", c[2], weir[2]);
    print("The same, where C too records an event after each", c[3], weir[2]);
  }

  private static double[] measure(int batches) {
    try (Device device = Device.open("cuda", new Tracer());
        Model model = device.model("timing")) {
      Stream stream = model.stream("main");
      var a = model.buffer("a", FLOAT32, 1);
      var b = model.buffer("b", FLOAT32, 1);
      var c = model.buffer("c", FLOAT32, 1);
      Grid one = Grid.of(1);
      Runnable launch = () -> stream.launch(NOTHING, one, a, b, c);
      Graph graph =
          model.capture(
              "graph", stream, () -> IntStream.range(0, GRAPH_LAUNCHES).forEach(_ -> launch.run()));
      return new double[] {
        nanos(stream, batches, BATCH, launch),
        nanos(stream, batches, BATCH, () -> stream.free(stream.allocate("t", FLOAT32, 1_024))),
        nanos(stream, batches, REPLAY_BATCH, () -> stream.replay(graph))
      };
    }
  }

  /** The median of the later half of the batches. The wait after each is not counted. */
  private static double nanos(Stream stream, int batches, int batch, Runnable call) {
    double[] times = new double[batches];
    for (int i = 0; i < batches; i++) {
      long start = System.nanoTime();
      for (int j = 0; j < batch; j++) {
        call.run();
      }
      times[i] = (double) (System.nanoTime() - start) / batch;
      stream.synchronize();
    }
    return Measure.median(Arrays.copyOfRange(times, batches / 2, batches));
  }

  private static void keepBest(double[] best, double[] latest) {
    Arrays.setAll(best, i -> Math.min(best[i], latest[i]));
  }

  private static void print(String what, double c, double weir) {
    System.out.printf("| %s | %,.0f | %,.0f | %.2f |%n", what, c, weir, weir / c);
  }
}
