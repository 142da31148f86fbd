// Fits a linear model with the batch split among the ranks.
//
//   ./weir run --out one --dump 1,2 examples/DataParallel.java
//   ./weir run --out four --dump 1,2 -n 4 examples/DataParallel.java
//   ./weir diff one four
//
// With `fault`, the second-to-last rank makes slightly wrong predictions from step 2 on. With
// `drift`, that rank updates its copy of the weights with a different learning rate.

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.runtime.View;
import dev.weir.runtime.World;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import org.jspecify.annotations.NullMarked;

/** Each rank has some rows of the batch, a copy of the weights, and a partial gradient. */
@NullMarked
public final class DataParallel {
  private static final int STEPS = 3;
  private static final int FEATURES = 8;
  private static final float RATE = 0.02f;

  /** Four ranks get 16, 16, 15 and 15 rows. */
  private static final int BATCH = 62;

  private static final Kernel GRADIENT =
      Kernel.named("gradient")
          .reads("x", FLOAT32)
          .reads("error", FLOAT32)
          .writes("gradient", FLOAT32)
          .scalar("rows", INT32)
          .cpu(
              group -> {
                View x = group.buffer("x");
                View error = group.buffer("error");
                for (long j = group.from(0); j < group.to(0); j++) {
                  float sum = 0;
                  for (long i = 0; i < group.getInt("rows"); i++) {
                    sum += x.getFloat(i * FEATURES + j) * error.getFloat(i);
                  }
                  group.buffer("gradient").setFloat(j, sum);
                }
              })
          .opencl(
"""
kernel void gradient(global const float* x, global const float* error, global float* out, int rows) {
  float sum = 0;
  for (int i = 0; i < rows; i++) sum += x[i * get_global_size(0) + get_global_id(0)] * error[i];
  out[get_global_id(0)] = sum;
}
""")
          .cuda(
"""
__global__ void gradient(const float* x, const float* error, float* out, int rows) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int i = 0; i < rows; i++) sum += x[i * gridDim.x * blockDim.x + column] * error[i];
  out[column] = sum;
}
""")
          .build();

  private final World world = World.current();
  private final Layout replicated = Layout.replicated(Mesh.of("data", world.size()));
  private final Layout byRows = replicated.sharded(0, "data");
  private final int firstRow = (int) byRows.start(0, BATCH, world.rank());
  private final int rows = (int) byRows.length(0, BATCH, world.rank());
  private final Device device;
  private final Stream stream;

  private DataParallel(Device device) {
    this.device = device;
    stream = device.stream("train");
  }

  public static void main(String[] args) {
    List<String> words = List.of(args);
    if (!List.of("fault", "drift").containsAll(words) || World.current().size() > BATCH) {
      System.err.println("usage: DataParallel.java [fault] [drift], on up to " + BATCH + " ranks");
      System.exit(2);
    }
    try (var device = Device.open()) {
      boolean odd = World.current().rank() == Math.max(0, World.current().size() - 2);
      new DataParallel(device)
          .train(odd && words.contains("fault"), odd && words.contains("drift"));
    }
  }

  private void train(boolean fault, boolean drift) {
    Kernel right = predict(1f);
    Kernel wrong = predict(1.01f);
    var x = device.buffer("x", FLOAT32, (long) rows * FEATURES);
    var w = device.buffer("w", FLOAT32, FEATURES);
    var error = device.buffer("error", FLOAT32, rows);
    var gradient = device.buffer("gradient", FLOAT32, FEATURES);
    float[] weights = new float[FEATURES];
    var random = new SplittableRandom(1);
    for (int step = 1; step <= STEPS; step++) {
      float[] batch = new float[BATCH * FEATURES];
      for (int i = 0; i < batch.length; i++) {
        batch[i] = (float) random.nextDouble(-1, 1);
      }
      upload(Arrays.copyOfRange(batch, firstRow * FEATURES, (firstRow + rows) * FEATURES), x);
      upload(weights, w);
      stream.dump("input", x, byRows, rows, FEATURES);
      stream.dump("weights", w, replicated);

      stream.launch(fault && step >= 2 ? wrong : right, Grid.of(rows), x, w, error);
      stream.dump("error", error, byRows);
      stream.launch(GRADIENT, Grid.of(FEATURES), x, error, gradient, rows);
      stream.dump("gradient", gradient, replicated.partial("data"));

      float[] summed = sumOverRanks(download(gradient));
      device.dump().add("summed", Tensor.of(summed), replicated);
      for (int j = 0; j < FEATURES; j++) {
        weights[j] -= (drift ? 1.01f : 1) * RATE * summed[j];
      }
      device.dump().endStep();
    }
    if (world.rank() == 0) {
      System.out.printf(
          Locale.ROOT, "the last weight is %.3f, on its way to 8%n", weights[FEATURES - 1]);
    }
  }

  /** Every rank adds the partial gradients in the same order, so all get the same bits. */
  private float[] sumOverRanks(float[] mine) {
    float[] sum = new float[mine.length];
    for (float[] term : world.allGather(mine)) {
      for (int i = 0; i < sum.length; i++) {
        sum[i] += term[i];
      }
    }
    return sum;
  }

  private void upload(float[] values, Buffer to) {
    try (var host = device.hostBuffer("values", FLOAT32, values.length)) {
      host.copyFrom(values);
      stream.copy(host, to);
    }
  }

  private float[] download(Buffer from) {
    try (var host = device.hostBuffer("result", FLOAT32, from.length())) {
      stream.copy(from, host);
      stream.synchronize();
      return host.toFloatArray();
    }
  }

  /**
   * Computes each row's prediction minus its target. The correct weights are 1, 2, 3, and so forth.
   */
  private static Kernel predict(float gain) {
    return Kernel.named("predict")
        .reads("x", FLOAT32)
        .reads("w", FLOAT32)
        .writes("error", FLOAT32)
        .cpu(
            group -> {
              View x = group.buffer("x");
              View w = group.buffer("w");
              for (long i = group.from(0); i < group.to(0); i++) {
                float sum = 0;
                for (int j = 0; j < FEATURES; j++) {
                  sum += x.getFloat(i * FEATURES + j) * (gain * w.getFloat(j) - (j + 1));
                }
                group.buffer("error").setFloat(i, sum);
              }
            })
        .opencl(
"""
kernel void predict(global const float* x, global const float* w, global float* error) {
  float sum = 0;
  for (int j = 0; j < %1$s; j++) sum += x[get_global_id(0) * %1$s + j] * (%2$sf * w[j] - (j + 1));
  error[get_global_id(0)] = sum;
}
"""
                .formatted(FEATURES, gain))
        .cuda(
"""
__global__ void predict(const float* x, const float* w, float* error) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < %1$s; j++) sum += x[row * %1$s + j] * (%2$sf * w[j] - (j + 1));
  error[row] = sum;
}
"""
                .formatted(FEATURES, gain))
        .build();
  }
}
