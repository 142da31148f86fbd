// A small inference server. Six threads each load a network, serve it and unload it, again and
// again, on a device that has only four streams for them all.
//
//   ./weir run --strict examples/Models.java

import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.NullMarked;

/** Models that share a device's streams and memory, each replaying a graph for every request. */
@NullMarked
public final class Models {
  private static final int THREADS = 6;
  private static final int LOADS = 4;
  private static final int REQUESTS = 20;
  private static final int WIDTH = 64;

  private static final Kernel LAYER =
      Kernel.named("layer")
          .reads("weights", INT32)
          .reads("in", INT32)
          .writes("out", INT32)
          .cpu(Models::layer)
          .opencl(
"""
kernel void layer(global const int* weights, global const int* in, global int* out) {
  int row = get_global_id(0), width = get_global_size(0), sum = 0;
  for (int i = 0; i < width; i++) sum += weights[row * width + i] * in[i];
  out[row] = max(sum, 0);
}
""")
          .cuda(
"""
__global__ void layer(const int* weights, const int* in, int* out) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, width = gridDim.x * blockDim.x, sum = 0;
  for (int i = 0; i < width; i++) sum += weights[row * width + i] * in[i];
  out[row] = max(sum, 0);
}
""")
          .build();

  private static final Kernel JOIN =
      Kernel.named("join")
          .reads("left", INT32)
          .reads("right", INT32)
          .writes("out", INT32)
          .updates("served", INT64)
          .cpu(Models::join)
          .opencl(
"""
kernel void join(
    global const int* left, global const int* right, global int* out, global long* served) {
  int i = get_global_id(0);
  out[i] = left[i] + right[i];
  if (i == 0) ++*served;
}
""")
          .cuda(
"""
__global__ void join(
    const int* left, const int* right, int* out, long long* served) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = left[i] + right[i];
  if (i == 0) ++*served;
}
""")
          .build();

  private static final AtomicInteger WRONG = new AtomicInteger();
  private static final AtomicInteger UNLOADED = new AtomicInteger();

  private Models() {}

  public static void main(String[] args) {
    try (var device = Device.open();
        var threads = Executors.newFixedThreadPool(THREADS)) {
      device.streamPool().setLimit(4);
      device.streamPool().setSpread(4);
      List<CompletableFuture<Void>> tenants =
          IntStream.range(0, THREADS * LOADS)
              .mapToObj(i -> CompletableFuture.runAsync(() -> host(device, i), threads))
              .toList();
      tenants.forEach(CompletableFuture::join);

      System.out.printf(
          "served %s requests on %s models; %s answers are wrong; %s bytes are still live%n",
          UNLOADED.get() * REQUESTS,
          UNLOADED.get(),
          WRONG.get(),
          device.memoryPool().statistics().liveBytes());
    }
    if (WRONG.get() > 0) {
      System.exit(1);
    }
  }

  /** Loads, serves and unloads one model. Closing the model releases everything that it owns. */
  private static void host(Device device, int number) {
    var random = new SplittableRandom(number);
    int[] left = random.ints((long) WIDTH * WIDTH, -3, 4).toArray();
    int[] right = random.ints((long) WIDTH * WIDTH, -3, 4).toArray();

    try (Model model = device.model("net" + number)) {
      model.onClose(UNLOADED::incrementAndGet);
      Network network = model.call(() -> new Network(left, right));
      for (int request = 0; request < REQUESTS; request++) {
        int[] input = random.ints(WIDTH, 0, 10).toArray();
        int[] a = apply(left, input);
        int[] b = apply(right, input);
        check(
            Arrays.equals(
                network.serve(input), IntStream.range(0, WIDTH).map(i -> a[i] + b[i]).toArray()));
      }
      check(network.served() == REQUESTS);
    }
  }

  /** The sum of two parallel layers. Like library code, it finds its model with Model.current(). */
  private static final class Network {
    private final Model model = Model.current();
    private final Stream main = model.stream("main", StreamOptions.STANDARD.withTasks(4));
    private final Stream side = model.stream("side", StreamOptions.STANDARD.withTasks(1));
    private final DeviceBuffer in = model.buffer("in", INT32, WIDTH);
    private final DeviceBuffer out = model.buffer("out", INT32, WIDTH);
    private final DeviceBuffer served = model.value("served");
    private final Graph forward;

    Network(int[] leftWeights, int[] rightWeights) {
      DeviceBuffer left = upload("left", leftWeights);
      DeviceBuffer right = upload("right", rightWeights);
      forward =
          model.capture(
              "forward",
              main,
              () -> {
                side.waitFor(main.record());
                var a = main.allocate("a", INT32, WIDTH);
                var b = side.allocate("b", INT32, WIDTH);
                main.launch(LAYER, Grid.of(WIDTH), left, in, a);
                side.launch(LAYER, Grid.of(WIDTH), right, in, b);
                main.waitFor(side.record());
                main.launch(JOIN, Grid.of(WIDTH), a, b, out, served);
                main.free(a);
                main.free(b);
              });
    }

    int[] serve(int[] input) {
      try (HostBuffer staging = model.hostBuffer("staging", INT32, WIDTH)) {
        staging.copyFrom(input);
        main.copy(staging, in);
        main.replay(forward);
        main.copy(out, staging);
        main.synchronize();
        return staging.toIntArray();
      }
    }

    long served() {
      HostBuffer count = model.hostBuffer("count", INT64, 1);
      main.copy(served, count);
      main.synchronize();
      return count.toLongArray()[0];
    }

    /** Closing the staging buffer is safe: its pool reuses it only after the copy has run. */
    private DeviceBuffer upload(String name, int[] values) {
      DeviceBuffer weights = model.buffer(name, INT32, values.length);
      try (HostBuffer staging = model.hostBuffer("staging", INT32, values.length)) {
        staging.copyFrom(values);
        main.copy(staging, weights);
      }
      return weights;
    }
  }

  private static void layer(WorkGroup group) {
    View weights = group.buffer("weights");
    View in = group.buffer("in");
    for (long row = group.from(0); row < group.to(0); row++) {
      int sum = 0;
      for (int column = 0; column < WIDTH; column++) {
        sum += weights.getInt(row * WIDTH + column) * in.getInt(column);
      }
      group.buffer("out").setInt(row, Math.max(sum, 0));
    }
  }

  private static void join(WorkGroup group) {
    for (long i = group.from(0); i < group.to(0); i++) {
      group
          .buffer("out")
          .setInt(i, group.buffer("left").getInt(i) + group.buffer("right").getInt(i));
    }
    if (group.from(0) == 0) {
      View served = group.buffer("served");
      served.setLong(0, served.getLong(0) + 1);
    }
  }

  /** The same layer on plain arrays, to check the device's answers. */
  private static int[] apply(int[] weights, int[] input) {
    return IntStream.range(0, WIDTH)
        .map(row -> IntStream.range(0, WIDTH).map(i -> weights[row * WIDTH + i] * input[i]).sum())
        .map(sum -> Math.max(sum, 0))
        .toArray();
  }

  private static void check(boolean right) {
    if (!right) {
      WRONG.incrementAndGet();
    }
  }
}
