package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.FLOAT32;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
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

/** The time and the allocation of a launch with three buffers, on a driver that drops it. */
@State(Scope.Thread)
@Fork(value = 1, jvmArgs = "--sun-misc-unsafe-memory-access=allow")
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@SuppressWarnings("NullAway.Init") // JMH calls open() first.
public class LaunchBenchmark {
  private static final Grid GRID = Grid.of(1);
  private static final Kernel ADD =
      Kernel.named("add")
          .reads("a", FLOAT32)
          .reads("b", FLOAT32)
          .writes("c", FLOAT32)
          .cpu(_ -> {})
          .build();

  @Param({"false", "true"})
  public boolean listener;

  private Device device;
  private Stream stream;
  private Buffer a;
  private Buffer b;
  private Buffer c;

  @Setup
  public void open() {
    var tracer = new Tracer();
    if (listener) {
      tracer.subscribe("idle", TraceEvent.class, _ -> {});
    }
    device = Device.open(new DroppingDriver(), 0, tracer);
    stream = device.stream("s");
    a = device.buffer("a", FLOAT32, 1);
    b = device.buffer("b", FLOAT32, 1);
    c = device.buffer("c", FLOAT32, 1);
  }

  @TearDown
  public void close() {
    device.close();
  }

  @Benchmark
  public void launch() {
    stream.launch(ADD, GRID, a, b, c);
  }
}
