package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Access;
import dev.weir.trace.TraceEvent;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The trace shows exactly what the program asked for and what it learned. */
class TracingTest extends OnCpu {
  private Stream stream;
  private HostBuffer host;

  @BeforeEach
  void make() {
    stream = device.stream("s");
    host = device.hostBuffer("host", INT32, 8);
  }

  @Test
  void aLaunchHasItsSlicesItsLineAndItsStartAndFinish() {
    host.copyFrom(new int[8]);
    var x = device.buffer("host", INT32, 8);
    events.clear();
    int line = thisLine() + 1;
    stream.launch(ADD, Grid.of(2), host.slice(1, 2), x.slice(4, 3), 1);
    stream.synchronize();

    assertThat(events)
        .extracting(event -> event.getClass().getSimpleName())
        .containsExactly("Launch", "KernelStart", "KernelFinish", "StreamSync");
    var launch = (TraceEvent.Launch) events.getFirst();
    assertThat(launch.reads()).containsExactly(Access.of("host", 4, 8));
    assertThat(launch.writes()).containsExactly(Access.of("host#2", 16, 12));
    assertThat(launch.origin().site())
        .first()
        .isEqualTo("dev/weir/runtime/TracingTest.java:" + line);
  }

  @Test
  void theHostRacesOnlyWhereItOverlaps() {
    expectFindings(FindingKind.RACE);
    stream.fill(host.slice(0, 4), 1);
    host.slice(4, 4).copyFrom(new int[4]);
    host.slice(3, 1).read(_ -> {});
  }

  @Test
  void aQueryThatSucceedsIsOrder() {
    stream.fill(host.slice(0, 4), 1);
    while (!stream.query()) {
      Thread.onSpinWait();
    }
    assertThat(host.slice(0, 4).toIntArray()).containsOnly(1);

    stream.fill(host, 2);
    Event event = stream.record();
    while (!event.query()) {
      Thread.onSpinWait();
    }
    assertThat(host.toIntArray()).containsOnly(2);
  }

  @Test
  void aQueryThatFailsIsNone() {
    expectFindings(FindingKind.RACE);
    hold(stream);
    stream.fill(host, 1);
    assertThat(stream.query() || stream.record().query()).isFalse();
    host.read(_ -> {});
  }

  @Test
  void aCallbackThatWakesTheHostCountsAsASync() {
    var done = new CountDownLatch(1);
    stream.fill(host, 1);
    stream.callback("done", done::countDown);
    await(done);

    assertThat(host.toIntArray()).containsOnly(1);
  }

  @Test
  void aCallbackThatHasWrittenItsResultButNotReturnedCountsAsASync() {
    var written = new CountDownLatch(1);
    var read = new CountDownLatch(1);
    stream.callback(
        "produce",
        () -> {
          host.copyFrom(new int[8]);
          written.countDown();
          await(read);
        },
        host.writing());
    await(written);

    assertThat(host.toIntArray()).containsOnly(0);
    read.countDown();
  }

  @Test
  void aCallbackThatHasYetToWriteRacesWithTheHostButTheWorkBeforeItDoesNot() {
    expectFindings(FindingKind.RACE);
    var started = new CountDownLatch(1);
    var read = new CountDownLatch(1);
    HostBuffer late = host.slice(4, 4);
    stream.fill(host.slice(0, 4), 1);
    stream.callback(
        "late",
        () -> {
          started.countDown();
          await(read);
          late.copyFrom(new int[4]);
        },
        late.writing());
    await(started);

    assertThat(host.slice(0, 4).toIntArray()).containsOnly(1);
    late.read(_ -> {});
    read.countDown();
  }

  @Test
  void aCallbackThatHasRunHidesNoMissingWaitBetweenStreams() {
    expectFindings(FindingKind.RACE);
    var x = device.buffer("x", INT32, 8);
    stream.fill(x, 1);
    hold(stream);
    host.copyFrom(new int[8]);
    device.stream("other").copy(x, host);
  }

  @Test
  void aViewRacesWithWhatAnotherThreadSubmitsWhileItIsOpen() {
    expectFindings(FindingKind.RACE);
    var x = device.buffer("x", INT32, 8);
    host.write(
        _ ->
            CompletableFuture.runAsync(() -> stream.copy(host, x), Thread.ofPlatform()::start)
                .join());
  }

  @Test
  void memoryThatAnotherDeviceWrapsIsTheSameMemory() {
    expectFindings(FindingKind.RACE, FindingKind.RACE);
    host.copyFrom(new int[8]);
    var x = device.buffer("x", INT32, 8);
    stream.copy(host, x);
    try (var other = Device.open("cpu:1", tracer)) {
      Stream there = other.stream("there");
      there.fill(other.wrapBuffer("a", INT32, 8, x.nativeHandle()), 1);
      there.fill(other.wrapBuffer("b", INT32, 8, host.nativeHandle()), 1);
    }
  }

  @Test
  void anotherDevicesSyncIsNoOrderEvenWithTheSameIndex() {
    expectFindings(FindingKind.RACE);
    stream.fill(host, 1);
    try (var twin = Device.open("cpu:0", tracer)) {
      twin.synchronize();
    }
    host.read(_ -> {});
  }

  @Test
  void waitingToFreeABufferIsNoOrder() {
    expectFindings(FindingKind.RACE);
    var x = device.buffer("x", INT32, 8);
    stream.fill(x, 1);
    stream.copy(x, host);
    device.wrapBuffer("alias", INT32, 8, x.nativeHandle()).close();
    x.close();
    host.read(_ -> {});
  }

  @ParameterizedTest
  @ValueSource(strings = {"stream", "event", "device"})
  void aSyncCoversWhatCameBeforeItAndNotWhatAnotherThreadAddsMeanwhile(String kind) {
    expectFindings(FindingKind.RACE);
    Event event = device.event("e");
    Hold hold = hold(stream);
    stream.fill(host.slice(0, 4), 1);
    stream.record(event);
    var sync =
        blockedIn(
            kind.equals("stream")
                ? stream::synchronize
                : kind.equals("event") ? event::synchronize : device::synchronize);

    stream.fill(host.slice(4, 4), 2);
    stream.record(event);
    hold.release();
    sync.join();

    assertThat(host.slice(0, 4).toIntArray()).containsOnly(1);
    host.slice(4, 4).read(_ -> {});
  }

  @Test
  void anEventThatNobodyHoldsIsDestroyed() {
    String name = stream.record().name();
    while (List.copyOf(events).stream()
        .noneMatch(event -> event instanceof TraceEvent.EventDestroy)) {
      ManagementFactory.getMemoryMXBean().gc();
      LockSupport.parkNanos(1_000_000);
    }

    assertThat(((TraceEvent.EventDestroy) events.getLast()).event()).isEqualTo(name);
  }
}
