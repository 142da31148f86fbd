package dev.weir.runtime.conformance;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.Body;
import dev.weir.runtime.spi.Driver;
import dev.weir.trace.Tracer;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A server that loads and unloads models. Every result must be right and every model released,
 * whatever fails; and every failure must be one whose message says "injected fault".
 */
public final class ModelStress {
  private static final int THREADS = 8;

  private final AtomicInteger loaded = new AtomicInteger();
  private final AtomicInteger unloaded = new AtomicInteger();

  /** Opens a device, loads two models in turn, and closes it. */
  public void liveOnce(Driver driver, int index) {
    survives(
        () -> {
          try (Device device = Device.open(driver, index, new Tracer())) {
            survives(() -> cycle(device, 0));
            survives(() -> cycle(device, 1));
            assertNothingIsLive(device);
          }
        });
  }

  /** Loads many on several threads, empties the pools, and returns how many failed. */
  public int churn(Device device, int cycles, Runnable endFaults) {
    var next = new AtomicInteger();
    var failed = new AtomicInteger();
    // Limits make segments small, so that they come and go.
    device.memoryPool().setLimit(1 << 19);
    device.hostMemoryPool().setLimit(1 << 16);
    try (var threads = Executors.newFixedThreadPool(THREADS)) {
      var workers = new ArrayList<CompletableFuture<Void>>();
      for (int i = 0; i < THREADS; i++) {
        workers.add(
            CompletableFuture.runAsync(
                () -> {
                  for (int n = next.getAndIncrement(); n < cycles; n = next.getAndIncrement()) {
                    int number = n;
                    failed.addAndGet(survives(() -> cycle(device, number)) ? 0 : 1);
                  }
                },
                threads));
      }
      workers.forEach(CompletableFuture::join);
    }
    endFaults.run();
    assertNothingIsLive(device);
    assertThat(unloaded).hasValue(cycles);
    device.memoryPool().trim();
    device.hostMemoryPool().trim();
    device.streamPool().trim();
    return failed.get();
  }

  private void cycle(Device device, int number) {
    try (Model model = device.model("m")) {
      model.onClose(unloaded::incrementAndGet);
      loaded.incrementAndGet();
      Stream main = model.stream("main", StreamOptions.STANDARD.withTasks(number % 7));
      Stream side =
          model.stream(
              "side",
              number % 5 == 0 ? StreamOptions.STANDARD.exclusive() : StreamOptions.STANDARD);
      int length = 1 + number * 37 % 500;
      var host = model.hostBuffer("host", INT32, length);
      var x = model.buffer("x", INT32, length);
      var zero = model.value("zero", INT32, 1);
      Kernel kernel = number % 3 == 1 ? copyOf(ADD) : ADD;
      Graph graph =
          model.capture(
              "step",
              main,
              () -> {
                var t = main.allocate("t", INT32, length);
                side.waitFor(main.record());
                side.launch(kernel, Grid.of(length), x, t, 1);
                if (number % 2 == 1) {
                  side.callback("note", () -> {});
                }
                main.waitFor(side.record());
                main.copy(t, x);
                main.free(t);
              });
      var scratch = side.allocate("scratch", INT32, length);
      side.fill(scratch, number);
      main.waitFor(side.record(model.event("filled")));
      main.launch(kernel, Grid.of(length), scratch, x, 1);
      scratch.recordStream(main);
      side.free(scratch);
      main.replay(graph);
      main.call("library", _ -> {}, zero.reading());
      main.copy(x, host);
      main.copy(zero, host.slice(0, 1));
      if (number % 4 == 1) {
        main.abort();
        return;
      }
      main.synchronize();
      int[] result = host.toIntArray();
      assertThat(result[0]).isZero();
      assertThat(result[length - 1]).isEqualTo(length == 1 ? 0 : number + 2);
    } finally {
      if (number % 20 == 0) {
        device.memoryPool().trim();
        device.hostMemoryPool().trim();
      }
    }
  }

  private static Kernel copyOf(Kernel kernel) {
    return Kernel.named("own")
        .reads("in", INT32)
        .writes("out", INT32)
        .scalar("amount", INT32)
        .cpu(kernel.cpuBody().orElseThrow())
        .cuda(((Body.CudaSource) kernel.cudaBody().orElseThrow()).source(), "add", "")
        .build();
  }

  /** Any failure but an injected one fails the test. */
  private static boolean survives(Runnable action) {
    try {
      action.run();
      return true;
    } catch (DeviceException failure) {
      assertThat(failure).hasStackTraceContaining("injected fault");
      assertThat(failure.getSuppressed()).allMatch(DeviceException.class::isInstance);
      return false;
    }
  }

  private void assertNothingIsLive(Device device) {
    assertThat(device.memoryPool().statistics().liveBytes()).isZero();
    assertThat(device.hostMemoryPool().statistics().liveBytes()).isZero();
    assertThat(device.streamPool().streams()).allMatch(stream -> stream.models().isEmpty());
    assertThat(unloaded).hasValue(loaded.get());
  }
}
