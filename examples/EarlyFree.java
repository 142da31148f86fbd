// Sums the squares of each batch. A batch is freed on the stream that uploaded it while another
// stream still reads it, so the pool may hand its memory to the next batch too soon.
//
//   ./weir run examples/EarlyFree.java

import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;

import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.NullMarked;

/** Stream-ordered allocation with a bug: one {@code recordStream} is missing. */
@NullMarked
public final class EarlyFree {
  private static final int BATCHES = 32;
  private static final int SIZE = 1 << 16;

  private static final Kernel SQUARES =
      Kernel.named("squares")
          .reads("in", INT32)
          .writes("sum", INT64)
          .scalar("count", INT32)
          .cpu(EarlyFree::squares)
          .opencl(
"""
kernel void squares(global const int* in, global long* sum, int count) {
  long total = 0;
  for (int i = 0; i < count; i++) total += (long) in[i] * in[i];
  *sum = total;
}
""")
          .cuda(
"""
__global__ void squares(const int* in, long long* sum, int count) {
  long long total = 0;
  for (int i = 0; i < count; i++) total += (long long) in[i] * in[i];
  *sum = total;
}
""")
          .build();

  private EarlyFree() {}

  public static void main(String[] args) {
    int[] samples = new SplittableRandom(1).ints((long) BATCHES * SIZE, 0, 1_000).toArray();
    long[] sums = sumAll(samples);

    long wrong = IntStream.range(0, BATCHES).filter(i -> sums[i] != expected(samples, i)).count();
    System.out.println("summed " + BATCHES + " batches; " + wrong + " sums are wrong");
    if (wrong > 0) {
      System.exit(1);
    }
  }

  private static long[] sumAll(int[] samples) {
    try (var device = Device.open();
        var model = device.model("energy")) {
      var upload = model.stream("upload");
      var compute = model.stream("compute");
      var input = model.hostBuffer("input", INT32, samples.length);
      var sums = model.hostBuffer("sums", INT64, BATCHES);
      input.copyFrom(samples);

      for (int i = 0; i < BATCHES; i++) {
        var batch = upload.allocate("batch", INT32, SIZE);
        upload.copy(input.slice((long) i * SIZE, SIZE), batch);
        compute.waitFor(upload.record());
        compute.launch(SQUARES, Grid.of(1), batch, sums.slice(i, 1), SIZE);
        // Missing here: batch.recordStream(compute);
        upload.free(batch);
      }
      model.synchronize();
      return sums.toLongArray();
    }
  }

  private static void squares(WorkGroup group) {
    View in = group.buffer("in");
    long sum = 0;
    int count = group.getInt("count");
    for (int i = 0; i < count; i++) {
      sum += (long) in.getInt(i) * in.getInt(i);
    }
    group.buffer("sum").setLong(0, sum);
  }

  private static long expected(int[] samples, int batch) {
    return Arrays.stream(samples, batch * SIZE, (batch + 1) * SIZE)
        .mapToLong(x -> (long) x * x)
        .sum();
  }
}
