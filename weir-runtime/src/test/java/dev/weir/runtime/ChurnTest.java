package dev.weir.runtime;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A server that loads and unloads models for long leaves nothing behind, whatever fails. */
@Timeout(value = 150, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ChurnTest {
  private static final int CYCLES = 10_000;
  private static final int THREADS = 8;
  private static final int STREAMS = 32;

  /** The device that no other test opens, so that its threads can be told apart. */
  private static final int DEVICE = 7;

  /** Every call that a cycle makes and that can fail on a real device. */
  private static final Set<String> CALLS =
      Set.of(
          "Context.createQueue",
          "Context.allocate",
          "Context.allocateHost",
          "Context.fill",
          "Context.load",
          "Context.compile",
          "CommandQueue.launch",
          "CommandQueue.copy",
          "CommandQueue.fill",
          "CommandQueue.callback",
          "CommandQueue.call",
          "CommandQueue.mark",
          "CommandQueue.await",
          "CommandQueue.isIdle",
          "CommandQueue.close",
          "Fence.isDone",
          "Fence.await",
          "Fence.close",
          "Memory.close",
          "Program.check",
          "Program.close",
          "Executable.replay",
          "Executable.close");

  private StrictDriver driver = new StrictDriver().withStreamLimit(STREAMS);
  private final AtomicInteger loaded = new AtomicInteger();
  private final AtomicInteger unloaded = new AtomicInteger();

  @Test
  void tenThousandCyclesOnEightThreadsAreRightCleanAndLeaveNothing() throws InterruptedException {
    var tracer = new Tracer();
    var sanitizer = new Sanitizer();
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);

    assertThat(churn(tracer)).isZero();
    tracer.emit(new TraceEvent.Exit(Origin.NONE));
    assertThat(sanitizer.finish().findings()).isEmpty();
    assertThat(unloaded).hasValue(CYCLES);
  }

  @Test
  void andSoDoTheyWithSeededFaultsInEveryKindOfDriverCall() throws InterruptedException {
    var random = new SplittableRandom(20261225);
    Set<String> struck = ConcurrentHashMap.newKeySet();
    driver.fails =
        call -> {
          synchronized (random) {
            // Rare calls fail more often, so that each kind has its turns.
            long made = driver.calls(call);
            boolean fails =
                CALLS.contains(call) && (made == 2 || random.nextLong(10 + made / 50) == 0);
            if (fails) {
              struck.add(call);
            }
            return fails;
          }
        };

    assertThat(churn(new Tracer())).isPositive();
    assertThat(struck).isEqualTo(CALLS);
  }

  @Test
  void aFaultInEachDriverCallOfADevicesLifeInTurnLeavesNothing() throws InterruptedException {
    assertThat(failInTurn(Long::equals)).isGreaterThan(100);
  }

  @Test
  void aDeviceThatDiesAtEachCallInTurnIsStillReleased() throws InterruptedException {
    BiPredicate<Long, Long> dead =
        (call, turn) -> {
          if (call.equals(turn)) {
            driver.quiesce();
          }
          return call >= turn;
        };

    assertThat(failInTurn(dead)).isGreaterThan(100);
  }

  /** Goes on until a life ends before its turn has come, and returns how many lives that took. */
  private long failInTurn(BiPredicate<Long, Long> fails) throws InterruptedException {
    for (long turn = 1; ; turn++) {
      long chosen = turn;
      var count = new AtomicLong();
      liveOnce(_ -> fails.test(count.incrementAndGet(), chosen));
      if (count.get() < turn) {
        return turn;
      }
    }
  }

  private void liveOnce(Predicate<String> fails) throws InterruptedException {
    driver = new StrictDriver().withStreamLimit(STREAMS);
    driver.fails = fails;
    survives(
        () -> {
          try (Device device = Device.open(driver, DEVICE, new Tracer())) {
            survives(() -> cycle(device, 0));
            survives(() -> cycle(device, 1));
            assertNothingIsLive(device);
          }
        });
    assertNothingIsLeft();
  }

  /** Returns how many cycles failed. */
  private int churn(Tracer tracer) throws InterruptedException {
    var next = new AtomicInteger();
    var failed = new AtomicInteger();
    Device device = Device.open(driver, DEVICE, tracer);
    // Limits make segments small, so that they come and go.
    device.memoryPool().setLimit(1 << 19);
    device.hostMemoryPool().setLimit(1 << 16);
    try (var threads = Executors.newFixedThreadPool(THREADS)) {
      var workers = new ArrayList<CompletableFuture<Void>>();
      for (int i = 0; i < THREADS; i++) {
        workers.add(
            CompletableFuture.runAsync(
                () -> {
                  for (int n = next.getAndIncrement(); n < CYCLES; n = next.getAndIncrement()) {
                    int number = n;
                    failed.addAndGet(survives(() -> cycle(device, number)) ? 0 : 1);
                  }
                },
                threads));
      }
      workers.forEach(CompletableFuture::join);
    }
    driver.fails = _ -> false;
    assertNothingIsLive(device);
    device.memoryPool().trim();
    device.hostMemoryPool().trim();
    device.streamPool().trim();
    assertThat(driver.live()).containsOnlyKeys("Context");
    device.close();
    assertNothingIsLeft();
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

  private void assertNothingIsLeft() throws InterruptedException {
    assertThat(driver.violations).isEmpty();
    assertThat(driver.live()).isEmpty();
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().startsWith("weir-cpu:" + DEVICE)) {
        assertThat(thread.join(Duration.ofSeconds(10))).as("%s has ended", thread).isTrue();
      }
    }
  }
}
