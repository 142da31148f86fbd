// Trains a small network for five steps, and dumps what `weir diff` needs.
//
//   ./weir run --out good --dump 1-3 examples/Train.java
//   ./weir run --out bad --dump 1-3 examples/Train.java fault
//   ./weir diff good bad
//
// With `fault`, one kernel gives slightly wrong results from step 2 on. With `reorder`, every sum
// is added up in reverse order, which changes only the round-off.

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;

import dev.weir.dump.Dump;
import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.View;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import org.jspecify.annotations.NullMarked;

/** Two dense layers with a tanh between them, fitted by gradient descent. */
@NullMarked
public final class Train {
  private static final int STEPS = 5;
  private static final int BATCH = 64;
  private static final int IN = 16;
  private static final int HIDDEN = 32;
  private static final int OUT = 4;
  private static final float RATE = 0.5f;

  /** Computes {@code out = a + by * b}; {@code out} may be {@code a}. */
  private static final Kernel ADD =
      Kernel.named("add")
          .reads("a", FLOAT32)
          .reads("b", FLOAT32)
          .writes("out", FLOAT32)
          .scalar("by", FLOAT32)
          .cpu(
              group -> {
                View a = group.buffer("a");
                View b = group.buffer("b");
                View out = group.buffer("out");
                for (long i = group.from(0); i < group.to(0); i++) {
                  out.setFloat(i, a.getFloat(i) + group.getFloat("by") * b.getFloat(i));
                }
              })
          .opencl(
"""
kernel void add(global const float* a, global const float* b, global float* out, float by) {
  out[get_global_id(0)] = a[get_global_id(0)] + by * b[get_global_id(0)];
}
""")
          .cuda(
"""
__global__ void add(const float* a, const float* b, float* out, float by) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = a[i] + by * b[i];
}
""")
          .build();

  /** Backpropagates a gradient through the tanh. */
  private static final Kernel ACTIVATE_BACK =
      Kernel.named("activate_back")
          .reads("y", FLOAT32)
          .updates("gradient", FLOAT32)
          .cpu(
              group -> {
                View y = group.buffer("y");
                View gradient = group.buffer("gradient");
                for (long i = group.from(0); i < group.to(0); i++) {
                  gradient.setFloat(i, gradient.getFloat(i) * (1 - y.getFloat(i) * y.getFloat(i)));
                }
              })
          .opencl(
"""
kernel void activate_back(global const float* y, global float* gradient) {
  size_t i = get_global_id(0);
  gradient[i] *= 1 - y[i] * y[i];
}
""")
          .cuda(
"""
__global__ void activate_back(const float* y, float* gradient) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  gradient[i] *= 1 - y[i] * y[i];
}
""")
          .build();

  /** A matrix in a buffer, or its transpose. */
  private record Matrix(Buffer buffer, int rows, int columns, int rowStep, int columnStep) {
    Matrix transposed() {
      return new Matrix(buffer, columns, rows, columnStep, rowStep);
    }

    Grid grid() {
      return Grid.of(buffer.length());
    }
  }

  private final SplittableRandom random = new SplittableRandom(1);
  private final Model model;
  private final Stream stream;
  private final Kernel product;

  private Train(Model model, boolean reorder) {
    this.model = model;
    stream = model.stream("train");
    product = product(reorder);
  }

  public static void main(String[] args) {
    List<String> words = List.of(args);
    if (!List.of("fault", "reorder").containsAll(words)) {
      System.err.println("usage: Train.java [fault] [reorder]");
      System.exit(2);
    }
    try (var device = Device.open();
        var model = device.model("network")) {
      new Train(model, words.contains("reorder")).train(device.dump(), words.contains("fault"));
    }
  }

  private void train(Dump dump, boolean fault) {
    Matrix truth = randomise(matrix("truth", IN, OUT), 0.25);
    Matrix w1 = randomise(matrix("w1", IN, HIDDEN), 0.25);
    Matrix w2 = randomise(matrix("w2", HIDDEN, OUT), 0.25);
    Matrix x = matrix("x", BATCH, IN);
    Matrix target = matrix("target", BATCH, OUT);
    Matrix z = matrix("z", BATCH, HIDDEN);
    Matrix h = matrix("h", BATCH, HIDDEN);
    Matrix y = matrix("y", BATCH, OUT);
    Matrix error = matrix("error", BATCH, OUT);
    Matrix errors = new Matrix(error.buffer, 1, BATCH * OUT, 0, 1);
    Matrix loss = matrix("loss", 1, 1);
    Matrix dh = matrix("dh", BATCH, HIDDEN);
    Matrix dw1 = matrix("dw1", IN, HIDDEN);
    Matrix dw2 = matrix("dw2", HIDDEN, OUT);
    var printed = model.hostBuffer("printed", FLOAT32, 1);
    Kernel right = activate(1f);
    Kernel wrong = activate(1.001f);

    dump.put("learning_rate", RATE);
    for (int step = 1; step <= STEPS; step++) {
      dump("input", randomise(x, 1));
      dump("target", multiply(x, truth, target));
      dump("layer1.weight", w1);
      dump("layer2.weight", w2);

      dump("layer1.out", multiply(x, w1, z));
      stream.launch(fault && step >= 2 ? wrong : right, h.grid(), z.buffer, h.buffer);
      dump("hidden", h);
      dump("layer2.out", multiply(h, w2, y));
      stream.launch(ADD, y.grid(), y.buffer, target.buffer, error.buffer, -1f);
      dump("error", error);
      dump("loss", multiply(errors, errors.transposed(), loss));

      dump("layer2.weight.grad", multiply(h.transposed(), error, dw2));
      dump("hidden.grad", multiply(error, w2.transposed(), dh));
      stream.launch(ACTIVATE_BACK, dh.grid(), h.buffer, dh.buffer);
      dump("layer1.out.grad", dh);
      dump("layer1.weight.grad", multiply(x.transposed(), dh, dw1));
      stream.launch(ADD, w1.grid(), w1.buffer, dw1.buffer, w1.buffer, -RATE / BATCH);
      stream.launch(ADD, w2.grid(), w2.buffer, dw2.buffer, w2.buffer, -RATE / BATCH);
      dump.endStep();

      stream.copy(loss.buffer, printed);
      stream.synchronize();
      System.out.printf(Locale.ROOT, "step %d: loss %.2f%n", step, printed.toFloatArray()[0]);
    }
  }

  private void dump(String name, Matrix matrix) {
    stream.dump(name, matrix.buffer, matrix.rows, matrix.columns);
  }

  private Matrix matrix(String name, int rows, int columns) {
    return new Matrix(
        model.buffer(name, FLOAT32, (long) rows * columns), rows, columns, columns, 1);
  }

  private Matrix randomise(Matrix matrix, double bound) {
    float[] values = new float[matrix.rows * matrix.columns];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextDouble(-bound, bound);
    }
    try (var host = model.hostBuffer("values", FLOAT32, values.length)) {
      host.copyFrom(values);
      stream.copy(host, matrix.buffer);
    }
    return matrix;
  }

  private Matrix multiply(Matrix a, Matrix b, Matrix out) {
    Grid grid = Grid.of(out.columns, out.rows);
    stream.launch(
        product,
        grid,
        a.buffer,
        b.buffer,
        out.buffer,
        a.columns,
        out.columns,
        a.rowStep,
        a.columnStep,
        b.rowStep,
        b.columnStep);
    return out;
  }

  private static Kernel activate(float gain) {
    return Kernel.named("activate")
        .reads("x", FLOAT32)
        .writes("y", FLOAT32)
        .cpu(
            group -> {
              View x = group.buffer("x");
              View y = group.buffer("y");
              for (long i = group.from(0); i < group.to(0); i++) {
                y.setFloat(i, gain * (float) Math.tanh(x.getFloat(i)));
              }
            })
        .opencl(
"""
kernel void activate(global const float* x, global float* y) {
  y[get_global_id(0)] = %sf * tanh(x[get_global_id(0)]);
}
"""
                .formatted(gain))
        .cuda(
"""
__global__ void activate(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = %sf * tanhf(x[i]);
}
"""
                .formatted(gain))
        .build();
  }

  private static Kernel product(boolean backwards) {
    Kernel.Builder builder =
        Kernel.named("product").reads("a", FLOAT32).reads("b", FLOAT32).writes("out", FLOAT32);
    for (String size : List.of("depth", "width", "ai", "ak", "bk", "bj")) {
      builder = builder.scalar(size, INT32);
    }
    return builder
        .cpu(
            group -> {
              View a = group.buffer("a");
              View b = group.buffer("b");
              int depth = group.getInt("depth");
              for (long i = group.from(1); i < group.to(1); i++) {
                for (long j = group.from(0); j < group.to(0); j++) {
                  float sum = 0;
                  for (long n = 0; n < depth; n++) {
                    long k = backwards ? depth - 1 - n : n;
                    sum +=
                        a.getFloat(i * group.getInt("ai") + k * group.getInt("ak"))
                            * b.getFloat(k * group.getInt("bk") + j * group.getInt("bj"));
                  }
                  group.buffer("out").setFloat(i * group.getInt("width") + j, sum);
                }
              }
            })
        .opencl(
"""
kernel void product(global const float* a, global const float* b, global float* out,
                    int depth, int width, int ai, int ak, int bk, int bj) {
  int j = get_global_id(0), i = get_global_id(1);
  float sum = 0;
  for (int n = 0; n < depth; n++) {
    int k = %s;
    sum += a[i * ai + k * ak] * b[k * bk + j * bj];
  }
  out[i * width + j] = sum;
}
"""
                .formatted(backwards ? "depth - 1 - n" : "n"))
        .cuda(
"""
__global__ void product(const float* a, const float* b, float* out,
                        int depth, int width, int ai, int ak, int bk, int bj) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int n = 0; n < depth; n++) {
    int k = %s;
    sum += a[i * ai + k * ak] * b[k * bk + j * bj];
  }
  out[i * width + j] = sum;
}
"""
                .formatted(backwards ? "depth - 1 - n" : "n"))
        .build();
  }
}
