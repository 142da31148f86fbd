package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.INT32;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Event;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.Tracer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * What the futures of streams and events must do on every driver. A driver's test extends this
 * class and supplies the driver.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class FutureConformance extends SanitizedDevice {
  private Stream first;
  private Stream second;
  private DeviceBuffer x;

  @BeforeEach
  final void createStreams() {
    first = device.stream("first");
    second = device.stream("second");
    x = device.buffer("x", INT32, 4);
  }

  @ParameterizedTest
  @EnumSource
  void aStageRunsAfterTheWorkAndMayReadItsResult(StreamKind kind) {
    Stream stream = device.stream("s", StreamOptions.of(kind));
    HostBuffer host = device.hostBuffer("host", INT32, 4);
    stream.fill(host, 7);

    assertThat(stream.completion().thenApply(_ -> host.toIntArray()).join()).containsOnly(7);
  }

  @Test
  void anUntracedFutureCompletesWithNobodyAsking() {
    device.close();
    try (Device untraced = Device.open(driver(), 0, new Tracer())) {
      Stream stream = untraced.stream("s");
      HostBuffer host = untraced.hostBuffer("host", INT32, 4);
      Hold hold = hold(stream);
      stream.fill(host, 7);
      CompletableFuture<Void> all = CompletableFuture.allOf(stream.completion());
      boolean wasDone = all.isDone();
      hold.release();
      all.join();

      assertThat(wasDone).isFalse();
      assertThat(host.toIntArray()).containsOnly(7);
    }
  }

  @Test
  void aFutureCoversOnlyItsRecordingThoughTheEventIsReusedAndClosed() {
    expectFindings(FindingKind.RACE);
    DeviceBuffer y = device.buffer("y", INT32, 4);
    Event event = device.event("e");
    first.fill(x, 1);
    CompletableFuture<Void> future = first.record(event).completion();
    Hold hold = hold(first);
    first.fill(y, 1);
    first.record(event).close();
    future.join();
    second.fill(x, 2);
    second.fill(y, 2);
    second.synchronize();
    hold.release();
  }

  @Test
  void aFutureOfNoWorkOrOfSynchronizedWorkIsDone() {
    assertThat(device.event("never").completion()).isCompleted();
    first.fill(x, 1);
    CompletableFuture<Void> future = first.completion();
    first.synchronize();

    assertThat(future).isCompleted();
  }

  @Test
  void aBlockedStageDelaysNeitherItsStreamNorAnotherFuture() {
    var release = new CountDownLatch(1);
    var entered = new CountDownLatch(1);
    Hold hold = hold(first);
    CompletableFuture<Void> future = first.completion();
    CompletableFuture<Void> slow =
        future.thenRun(
            () -> {
              entered.countDown();
              await(release);
            });
    first.fill(x, 1);
    CompletableFuture<Void> later = first.completion().thenRun(first::synchronize);
    hold.release();
    await(entered);
    later.join();

    assertThat(future).isCompleted();
    assertThat(slow).isNotDone();
    release.countDown();
    slow.join();
  }

  @Test
  void aStageMayCloseTheDevice() {
    Hold hold = hold(first);
    CompletableFuture<Void> closed = first.completion().thenRun(device::close);
    hold.release();
    closed.join();

    assertThatThrownBy(first::completion).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void aFailureReachesTheFutureAndIsNotThrownAgainByClose() {
    expectFindings(FindingKind.KERNEL_FAULT);
    CompletableFuture<Void> before = first.completion();
    failOn(first);
    second.waitFor(first.record());

    assertThatThrownBy(CompletableFuture.allOf(second.completion())::join)
        .cause()
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("callback `bad`");
    assertThat(first.completion().handle((_, failure) -> failure).join())
        .isInstanceOf(DeviceException.class);
    before.join();
  }

  @Test
  void aFailureThatNobodyLookedAtIsThrownByClose() {
    expectFindings(FindingKind.KERNEL_FAULT);
    failOn(first);
    CompletableFuture<Void> ignored = first.completion();

    assertThatThrownBy(first::close).isInstanceOf(DeviceException.class);
    assertThat(ignored).isCompletedExceptionally();
  }

  @Test
  void anAbortFailsTheFutureWhileItsWorkIsStillStuck() {
    expectFindings(FindingKind.RACE);
    first.fill(x, 1);
    Hold hold = hold(first);
    CompletableFuture<Throwable> outcome = first.completion().handle((_, failure) -> failure);
    first.abort();

    assertThat(outcome.join()).isInstanceOf(DeviceException.class).hasMessageContaining("aborted");
    second.fill(x, 2);
    hold.release();
  }

  @Test
  void closingAModelOrTheDeviceCompletesItsFutures() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    stream.fill(model.value("v", INT32, 4), 1);
    CompletableFuture<Void> ofModel = stream.record().completion();
    model.close();
    first.fill(x, 1);
    CompletableFuture<Void> ofDevice = first.completion();
    device.close();

    assertThat(ofModel).isCompleted();
    CompletableFuture.allOf(ofDevice).join();
  }

  @Test
  void aWaitThatTimesOutOrIsCancelledLeavesTheWorkAndOtherFuturesAlone() throws Exception {
    HostBuffer host = device.hostBuffer("host", INT32, 4);
    Hold hold = hold(first);
    first.fill(host, 7);
    Event event = first.record();
    CompletableFuture<Void> future = event.completion();

    assertThatThrownBy(() -> future.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    assertThatThrownBy(event.completion().orTimeout(1, MILLISECONDS)::join)
        .hasCauseInstanceOf(TimeoutException.class);
    assertThat(event.completion().cancel(true)).isTrue();
    hold.release();
    future.get(30, SECONDS);
    assertThat(host.toIntArray()).containsOnly(7);
  }

  @Test
  void aVirtualThreadMayJoin() throws InterruptedException {
    Hold hold = hold(first);
    first.fill(x, 1);
    Thread waiter = Thread.ofVirtual().start(first.completion()::join);
    hold.release();
    waiter.join();
    second.fill(x, 2);
  }

  @Test
  void aCaptureRefusesAFutureAndAReplayHasOne() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    HostBuffer host = model.hostBuffer("host", INT32, 4);
    var graph =
        model.capture(
            "g",
            stream,
            () -> {
              stream.silentCallback(
                  "set", () -> host.copyFrom(new int[] {7, 7, 7, 7}), host.writing());
              assertThatThrownBy(stream::completion).hasMessageContaining("is being captured");
              assertThatThrownBy(stream.record()::completion)
                  .hasMessageContaining("is being captured");
            });
    stream.replay(graph);
    stream.completion().join();

    assertThat(host.toIntArray()).containsOnly(7);
  }

  @Test
  void aSilentCallbackNeverCountsAsOrder() {
    expectFindings(FindingKind.RACE);
    HostBuffer host = device.hostBuffer("host", INT32, 4);
    var ran = new CountDownLatch(1);
    first.fill(host, 7);
    first.silentCallback("log", ran::countDown);
    await(ran);

    assertThat(host.toIntArray()).containsOnly(7);
  }

  private static void failOn(Stream stream) {
    stream.silentCallback(
        "bad",
        () -> {
          throw new IllegalStateException("on purpose");
        });
  }
}
