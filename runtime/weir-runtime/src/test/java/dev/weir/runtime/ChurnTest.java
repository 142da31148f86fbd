package dev.weir.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.conformance.ModelStress;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.time.Duration;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A server that loads and unloads models for long leaves nothing behind, whatever fails. */
@Timeout(value = 150, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ChurnTest {
  private static final int CYCLES = 10_000;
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

  @Test
  @Tag("slow")
  void tenThousandCyclesOnEightThreadsAreRightCleanAndLeaveNothing() throws InterruptedException {
    var tracer = new Tracer();
    var sanitizer = new Sanitizer();
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);

    assertThat(churn(tracer)).isZero();
    tracer.emit(new TraceEvent.Exit(Origin.NONE));
    assertThat(sanitizer.finish().findings()).isEmpty();
  }

  @Test
  @Tag("slow")
  void cyclesWithSeededFaultsInEveryKindOfDriverCallLeaveNothing() throws InterruptedException {
    var random = new SplittableRandom(20261225);
    Set<String> struck = ConcurrentHashMap.newKeySet();
    driver.fails =
        call -> {
          synchronized (random) {
            // Rare calls fail more often, so that every kind of call fails several times.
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

  @Test
  void waitsThatKeepFailingOnABusyDeviceFreeNothingUnderItsWork() throws InterruptedException {
    var refused = new CountDownLatch(10);
    var ended = new AtomicBoolean();
    Device device = Device.open(driver, DEVICE, new Tracer());
    Model model = device.model("m");
    model.stream("s")
        .callback(
            "slow",
            () -> {
              while (refused.getCount() > 0) {
                LockSupport.parkNanos(100_000);
              }
              ended.set(true);
            });
    driver.fails =
        call -> {
          if (call.equals("Fence.await")) {
            refused.countDown();
          }
          return call.equals("Fence.await");
        };

    assertThatThrownBy(model::close).hasMessageContaining("injected fault");
    boolean waited = ended.get();
    while (refused.getCount() > 0) {
      refused.countDown();
    }
    driver.fails = _ -> false;
    device.close();

    assertThat(waited).isTrue();
    assertNothingIsLeft();
  }

  /**
   * Repeats a device's life until one ends before the call that was to fail, and returns the number
   * of lives.
   */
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
    new ModelStress().liveOnce(driver, DEVICE);
    assertNothingIsLeft();
  }

  /** Returns how many cycles failed. */
  private int churn(Tracer tracer) throws InterruptedException {
    int failed;
    try (Device device = Device.open(driver, DEVICE, tracer)) {
      failed = new ModelStress().churn(device, CYCLES, () -> driver.fails = _ -> false);
      assertThat(driver.live()).containsOnlyKeys("Context");
    }
    assertNothingIsLeft();
    return failed;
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
