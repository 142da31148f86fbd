package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.INT8;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** An allocation and a free of 64 B to 4 KiB, on the CPU driver and with no listener. */
@Fork(
    value = 2,
    jvmArgs = {
      "-Xms512m",
      "-Xmx512m",
      "-XX:+AlwaysPreTouch",
      "--sun-misc-unsafe-memory-access=allow"
    })
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class PoolBenchmark {
  /** Seeded sizes, and seeded choices among live blocks. */
  @State(Scope.Thread)
  public static class Dice {
    private final SplittableRandom random = new SplittableRandom(1);

    int bytes() {
      return 64 * (1 + (random.nextInt() & 63));
    }

    int below(int bound) {
      return random.nextInt(bound);
    }
  }

  /** A pool with many live blocks, which have been replaced at random until it is fragmented. */
  @State(Scope.Thread)
  @SuppressWarnings("NullAway.Init") // JMH calls open() first.
  public static class Pool {
    @Param({"1000", "10000", "100000"})
    public int live;

    private Device device;
    private Stream stream;
    private DeviceBuffer[] blocks;

    @Setup
    public void open(Dice dice) {
      device = Device.open("cpu", new Tracer());
      stream = device.model("m").stream("s");
      blocks = new DeviceBuffer[live];
      Arrays.setAll(blocks, _ -> stream.allocate("x", INT8, dice.bytes()));
      for (int i = 0; i < 3 * live; i++) {
        replace(dice);
      }
    }

    @TearDown
    public void close() {
      device.close();
    }

    private void replace(Dice dice) {
      int chosen = dice.below(live);
      stream.free(blocks[chosen]);
      blocks[chosen] = stream.allocate("x", INT8, dice.bytes());
    }
  }

  /** The same number of plain Java objects, each as large as the objects behind one buffer. */
  @State(Scope.Thread)
  public static class Plain {
    private static final int LONGS = 32;

    @Param({"1000", "100000"})
    public int live;

    private long[][] objects = {};

    @Setup
    public void fill() {
      objects = new long[live][LONGS];
    }
  }

  /** What replacing a random object costs the JVM alone, in cache misses and collection. */
  @Benchmark
  public void plainObjects(Plain plain, Dice dice) {
    int chosen = dice.below(plain.live);
    plain.objects[chosen] = plain.objects[chosen].clone();
  }

  /** The peer. */
  @Benchmark
  public long sharedArena(Dice dice) {
    try (Arena arena = Arena.ofShared()) {
      return arena.allocate(dice.bytes(), 64).address();
    }
  }

  /** Allocates a block and frees it at once, among the live blocks. */
  @Benchmark
  public DeviceBuffer temporary(Pool pool, Dice dice) {
    DeviceBuffer buffer = pool.stream.allocate("t", INT8, dice.bytes());
    pool.stream.free(buffer);
    return buffer;
  }

  /** Replaces a live block that is picked at random, and so is seldom in any cache. */
  @Benchmark
  public void replacement(Pool pool, Dice dice) {
    pool.replace(dice);
  }
}
