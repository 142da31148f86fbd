package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.FLOAT32;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;

/**
 * The program that {@link WatchedLaunchComparison} runs. It launches an empty kernel on the CPU
 * driver from four frames deep, which is as many as a call site has.
 */
public final class TinyLaunches {
  private static final int LAUNCHES_PER_SYNC = 1_000;
  private static final Grid GRID = Grid.of(1);
  private static final Kernel ADD =
      Kernel.named("add")
          .reads("a", FLOAT32)
          .reads("b", FLOAT32)
          .writes("c", FLOAT32)
          .cpu(_ -> {})
          .build();

  private final Stream stream;
  private final Buffer a;
  private final Buffer b;
  private final Buffer c;

  private TinyLaunches(Device device) {
    stream = device.stream("compute");
    a = device.buffer("a", FLOAT32, 1);
    b = device.buffer("b", FLOAT32, 1);
    c = device.buffer("c", FLOAT32, 1);
    stream.fill(a, 1f);
    stream.fill(b, 2f);
  }

  /**
   * Takes a number of launches. It makes them three times, and measures the last round, when the
   * code has been compiled. It prints the elapsed and the CPU nanoseconds for each launch.
   */
  public static void main(String[] arguments) {
    int launches = Integer.parseInt(arguments[0]);
    try (Device device = Device.open("cpu")) {
      var program = new TinyLaunches(device);
      program.round(launches);
      program.round(launches);
      long cpuStart = cpuNanos();
      long start = System.nanoTime();
      program.round(launches);
      double elapsed = System.nanoTime() - start;
      double cpu = cpuNanos() - cpuStart;
      System.out.println(elapsed / launches + " " + cpu / launches);
    }
  }

  /** The CPU time of this process, and of the {@code weir run} that watches it. */
  private static long cpuNanos() {
    String weir = System.getenv("WEIR_LAUNCHER_PID");
    return cpuNanos(ProcessHandle.current())
        + (weir == null ? 0 : cpuNanos(ProcessHandle.of(Long.parseLong(weir)).orElseThrow()));
  }

  private static long cpuNanos(ProcessHandle process) {
    return process.info().totalCpuDuration().orElseThrow().toNanos();
  }

  private void round(int launches) {
    for (int left = launches; left > 0; left -= LAUNCHES_PER_SYNC) {
      batch(Math.min(left, LAUNCHES_PER_SYNC));
    }
  }

  private void batch(int launches) {
    for (int i = 0; i < launches; i++) {
      launch();
    }
    stream.synchronize();
  }

  private void launch() {
    stream.launch(ADD, GRID, a, b, c);
  }
}
