package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.conformance.CopyConformance;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Tracer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Copies between devices whose memory the host cannot access, and that are not peers. */
class StagedCopyTest extends CopyConformance {
  private final StrictDriver first = new StrictDriver().withOpaqueMemory();
  private final StrictDriver second = new StrictDriver().withOpaqueMemory();

  @Override
  protected Driver driver() {
    return first;
  }

  @Override
  protected Driver peerDriver() {
    return second;
  }

  @Override
  protected void afterClose() {
    for (StrictDriver driver : List.of(first, second)) {
      assertThat(driver.violations).isEmpty();
      assertThat(driver.live()).isEmpty();
    }
  }

  @Test
  void pendingCopiesShareOneBlockOfStagingOnEachDevice() {
    open(Pairing.WITH_ITS_OWN_KIND);
    var stream = local.stream("s");
    var near = local.buffer("near", INT32, 1 << 16);
    var far = remote.buffer("far", INT32, 1 << 16);
    Hold hold = pause(stream);
    stream.fill(near, 1);
    for (int i = 0; i < 20; i++) {
      stream.copy(near, far);
      stream.copy(far, near);
    }
    hold.release();

    for (Device each : List.of(local, remote)) {
      assertThat(each.hostMemoryPool().statistics().driverAllocations()).isOne();
      assertThat(each.hostMemoryPool().statistics().liveBytes()).isZero();
    }
  }

  @Test
  void rowsThatFillSeveralChunksArrive() {
    open(Pairing.WITH_ITS_OWN_KIND);
    var near = local.buffer("near", INT32, 1_100 * 1_001);
    var far = remote.buffer("far", INT32, 1_100 * 1_000);
    write(local, near, ramp(1_100 * 1_001));
    try (var stream = local.stream("s")) {
      stream.copy2D(near, 1_001, far, 1_000, 1_000, 1_100);
    }

    int[] expected = Arrays.stream(ramp(1_100 * 1_000)).map(i -> i + i / 1_000).toArray();
    assertThat(Arrays.mismatch(read(remote, far), expected)).isEqualTo(-1);
  }

  @Test
  void twoThreadsCopyInOppositeDirectionsThroughAShallowQueue() {
    second.answers.put("Context.queueDepth", 16);
    open(Pairing.WITH_ITS_OWN_KIND);
    var there = CompletableFuture.runAsync(() -> echo(local, remote), Thread::startVirtualThread);
    echo(remote, local);
    there.join();
  }

  @Test
  void aStreamThatIsHeldDelaysNoOtherStreamsCopy() {
    open(Pairing.WITH_ITS_OWN_KIND);
    var held = local.stream("held");
    var near = local.buffer("near", INT32, 4);
    pause(held);
    held.fill(near, 1);
    held.copy(near, remote.buffer("far", INT32, 4));

    echo(local, remote);
  }

  @Test
  void aRefusalOfAnyCallIsReportedAndLeavesNothingOpen() {
    for (int refused = 1, calls = 1; refused <= calls; refused++) {
      var count = new AtomicInteger();
      int chosen = refused;
      // A copy that is cut short is in the trace whole, so this is no test of the sanitizer.
      var untraced = new Tracer();
      var one = new StrictDriver().withOpaqueMemory();
      var other = new StrictDriver().withOpaqueMemory();
      try (var here = Device.open(one, 0, untraced);
          var there = Device.open(other, 1, untraced)) {
        var stream = here.stream("s");
        var near = here.buffer("near", INT32, 4);
        var far = there.buffer("far", INT32, 4);
        write(there, far, ramp(4));
        one.fails = call -> call.startsWith("CommandQueue.") && count.incrementAndGet() == chosen;
        other.fails = one.fails;
        boolean copied = false;
        try {
          stream.copy(far, near);
          stream.synchronize();
          copied = true;
        } catch (DeviceException failure) {
          assertThat(failure).hasMessageContaining("injected fault");
        }
        one.fails = other.fails = _ -> false;
        calls = Math.max(calls, count.get() + (copied ? 0 : 1));
        stream.abort();
        if (copied) {
          assertThat(read(here, near)).containsExactly(ramp(4));
        }
      }
      for (StrictDriver driver : List.of(one, other)) {
        assertThat(driver.violations).as("call %s", refused).isEmpty();
        assertThat(driver.live()).as("call %s", refused).isEmpty();
      }
    }
  }

  @Test
  void aCopyThatNoStreamOrTraceCanHoldIsRefused() {
    expectFindings(FindingKind.USE_AFTER_FREE);
    open(Pairing.WITH_ITS_OWN_KIND);
    var model = local.model("m");
    var stream = model.stream("s");
    var near = local.buffer("near", INT32, 4);
    var far = remote.buffer("far", INT32, 4);
    stream.fill(near, 1);
    try (var third = Device.open("cpu", tracer);
        var unrelated = Device.open("cpu", new Tracer())) {
      assertThatThrownBy(() -> third.stream("t").copy(near, far))
          .hasMessageContaining("use a stream of one of those two devices");
      assertThatThrownBy(() -> stream.copy(near, unrelated.buffer("x", INT32, 4)))
          .hasMessageContaining("open both devices with one tracer");
    }
    assertThatThrownBy(() -> model.capture("g", stream, () -> stream.copy(near, far)))
        .hasMessageContaining("cannot capture a copy from device strict:0 to device strict:1");
    far.close();
    assertThatThrownBy(() -> stream.copy(near, far))
        .hasMessageContaining("far is used after it was closed");
  }

  /** Sends values to another device and back. */
  private static void echo(Device here, Device there) {
    try (var stream = here.stream("echo");
        var near = here.buffer("near", INT32, 4);
        var far = there.buffer("far", INT32, 4);
        var results = here.hostBuffer("results", INT32, 50)) {
      for (int i = 0; i < 50; i++) {
        stream.fill(near, i);
        stream.copy(near, far);
        stream.copy(far.slice(3, 1), results.slice(i, 1));
      }
      stream.synchronize();
      assertThat(results.toIntArray()).containsExactly(ramp(50));
    }
  }
}
