package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.FLOAT32;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * What it costs the host to enqueue 100 launches on two streams of the CPU driver. The streams are
 * blocked meanwhile, so that running the kernels is not part of the time.
 */
@State(Scope.Thread)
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
@OperationsPerInvocation(ReplayBenchmark.ROUNDS)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
@SuppressWarnings("NullAway.Init") // JMH calls open() first.
public class ReplayBenchmark {
  static final int ROUNDS = 50;

  private static final int LAUNCHES = 100;
  private static final Grid GRID = Grid.of(1);
  private static final Kernel STEP =
      Kernel.named("step")
          .reads("weights", FLOAT32)
          .updates("x", FLOAT32)
          .scalar("rate", FLOAT32)
          .cpu(_ -> {})
          .build();

  private final Semaphore hold = new Semaphore(0);
  private Device device;
  private Stream main;
  private Stream side;
  private Buffer weights;
  private Buffer left;
  private Buffer right;
  private Graph graph;
  private Graph graphWithCallback;

  @Setup
  public void open() {
    device = Device.open("cpu", new Tracer());
    Model model = device.model("m");
    main = model.stream("main");
    side = model.stream("side");
    weights = model.buffer("weights", FLOAT32, 1);
    left = model.buffer("left", FLOAT32, 1);
    right = model.buffer("right", FLOAT32, 1);
    graph = model.capture("g", main, this::launchAll);
    graphWithCallback =
        model.capture(
            "g",
            main,
            () -> {
              launchAll();
              main.callback("done", () -> {});
            });
  }

  @TearDown
  public void close() {
    device.close();
  }

  @Setup(Level.Invocation)
  public void holdStreams() {
    main.callback("hold", hold::acquireUninterruptibly);
  }

  @TearDown(Level.Invocation)
  public void runWork() {
    hold.release();
    main.synchronize();
  }

  @Benchmark
  public void afresh() {
    for (int i = 0; i < ROUNDS; i++) {
      launchAll();
    }
  }

  @Benchmark
  public void driversGraph() {
    replay(graph);
  }

  /** A graph with a callback is replayed node by node, as on a driver that has no graphs. */
  @Benchmark
  public void stepByStep() {
    replay(graphWithCallback);
  }

  private void replay(Graph replayed) {
    for (int i = 0; i < ROUNDS; i++) {
      main.replay(replayed);
    }
  }

  private void launchAll() {
    side.waitFor(main.record());
    for (int i = 0; i < LAUNCHES / 2; i++) {
      main.launch(STEP, GRID, weights, left, 0.5f);
      side.launch(STEP, GRID, weights, right, 0.5f);
    }
    main.waitFor(side.record());
  }
}
