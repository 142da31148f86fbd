// Blurs a sequence of images. Uploads, filtering and downloads of different images overlap.
//
//   ./weir run examples/Pipeline.java

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;

import dev.weir.runtime.Device;
import dev.weir.runtime.Event;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.NullMarked;

/** A double-buffered upload, compute and download, on three streams. */
@NullMarked
public final class Pipeline {
  private static final int SIDE = 256;
  private static final int PIXELS = SIDE * SIDE;
  private static final int IMAGES = 64;

  private static final Kernel BLUR =
      Kernel.named("blur")
          .reads("in", FLOAT32)
          .writes("out", FLOAT32)
          .scalar("side", INT32)
          .cpu(Pipeline::blur)
          .opencl(
"""
float row(global const float* in, int x, int side) {
  return in[max(x - 1, 0)] + 2 * in[x] + in[min(x + 1, side - 1)];
}

kernel void blur(global const float* in, global float* out, int side) {
  int x = get_global_id(0), y = get_global_id(1);
  out[y * side + x] = (row(in + max(y - 1, 0) * side, x, side)
      + 2 * row(in + y * side, x, side)
      + row(in + min(y + 1, side - 1) * side, x, side)) * 0.0625f;
}
""")
          .cuda(
"""
__device__ float row(const float* in, int x, int side) {
  return in[max(x - 1, 0)] + 2 * in[x] + in[min(x + 1, side - 1)];
}

__global__ void blur(const float* in, float* out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * side + x] = (row(in + max(y - 1, 0) * side, x, side)
      + 2 * row(in + y * side, x, side)
      + row(in + min(y + 1, side - 1) * side, x, side)) * 0.0625f;
}
""")
          .build();

  private Pipeline() {}

  public static void main(String[] args) {
    float[] images = new float[IMAGES * PIXELS];
    var random = new SplittableRandom(1);
    for (int i = 0; i < images.length; i++) {
      images[i] = random.nextInt(256);
    }

    int wrong = countWrong(images, blurAll(images));
    System.out.println("blurred " + IMAGES + " images; " + wrong + " pixels are wrong");
    if (wrong > 0) {
      System.exit(1);
    }
  }

  private static float[] blurAll(float[] images) {
    try (var device = Device.open()) {
      var upload = device.stream("upload");
      var compute = device.stream("compute", Priority.HIGH);
      var download = device.stream("download");

      var sharp = device.hostBuffer("sharp", FLOAT32, images.length);
      var blurred = device.hostBuffer("blurred", FLOAT32, images.length);
      var inputs = device.buffer("inputs", FLOAT32, 2L * PIXELS);
      var outputs = device.buffer("outputs", FLOAT32, 2L * PIXELS);
      List<Event> filtered = List.of(device.event("filtered0"), device.event("filtered1"));
      List<Event> downloaded = List.of(device.event("downloaded0"), device.event("downloaded1"));
      sharp.copyFrom(images);

      for (int image = 0; image < IMAGES; image++) {
        int half = image % 2;
        var in = inputs.slice((long) half * PIXELS, PIXELS);
        var out = outputs.slice((long) half * PIXELS, PIXELS);

        if (image >= 2) { // Wait until image - 2 is done with this half of the buffers.
          upload.waitFor(filtered.get(half));
          compute.waitFor(downloaded.get(half));
        }
        upload.copy(sharp.slice((long) image * PIXELS, PIXELS), in);

        compute.waitFor(upload.record());
        compute.launch(BLUR, Grid.of(SIDE, SIDE), in, out, SIDE);

        download.waitFor(compute.record(filtered.get(half)));
        download.copy(out, blurred.slice((long) image * PIXELS, PIXELS));
        download.record(downloaded.get(half));
      }
      device.synchronize();
      return blurred.toFloatArray();
    }
  }

  /** A 3x3 binomial filter that repeats the pixels at the edges. */
  private static void blur(WorkGroup group) {
    View in = group.buffer("in");
    View out = group.buffer("out");
    int side = group.getInt("side");
    for (long y = group.from(1); y < group.to(1); y++) {
      long above = Math.max(y - 1, 0) * side;
      long below = Math.min(y + 1, side - 1) * side;
      for (long x = group.from(0); x < group.to(0); x++) {
        float sum =
            row(in, above, x, side) + 2 * row(in, y * side, x, side) + row(in, below, x, side);
        out.setFloat(y * side + x, sum / 16);
      }
    }
  }

  private static float row(View in, long start, long x, int side) {
    return in.getFloat(start + Math.max(x - 1, 0))
        + 2 * in.getFloat(start + x)
        + in.getFloat(start + Math.min(x + 1, side - 1));
  }

  /** Compares with a plain loop. The sums are small integers, so the results must be equal. */
  private static int countWrong(float[] images, float[] blurred) {
    int wrong = 0;
    for (int i = 0; i < images.length; i++) {
      float sum = 0;
      for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
          int y = Math.clamp((long) i % PIXELS / SIDE + dy, 0, SIDE - 1);
          int x = Math.clamp((long) i % SIDE + dx, 0, SIDE - 1);
          sum += (2 - dy * dy) * (2 - dx * dx) * images[i - i % PIXELS + y * SIDE + x];
        }
      }
      wrong += blurred[i] == sum / 16 ? 0 : 1;
    }
    return wrong;
  }
}
