package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Event;
import dev.weir.runtime.Graph;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Waits with a timeout, on every driver. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class TimedWaitConformance extends SanitizedDevice {
  private static final Duration SHORT = Duration.ofMillis(2);
  private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  /** What the program waits on. */
  protected enum Subject {
    STREAM,
    EVENT,
    MODEL,
    DEVICE
  }

  private interface TimedWait {
    boolean synchronize(Duration timeout) throws InterruptedException;
  }

  private Model model;

  @BeforeEach
  final void createModel() {
    model = device.model("net");
  }

  private TimedWait waitOn(Subject subject, Stream stream) {
    return switch (subject) {
      case STREAM -> stream::synchronize;
      case EVENT -> stream.record()::synchronize;
      case MODEL -> model::synchronize;
      case DEVICE -> device::synchronize;
    };
  }

  @ParameterizedTest
  @EnumSource
  void aWaitTimesOutOnUnfinishedWorkAndIsOrderOnceItIsTrue(Subject subject) throws Exception {
    Stream stream = model.stream("s");
    HostBuffer result = model.hostBuffer("result", INT32, 1);
    Hold hold = hold(stream);
    stream.fill(result, 7);
    TimedWait wait = waitOn(subject, stream);

    assertThat(wait.synchronize(SHORT)).isFalse();
    assertThat(wait.synchronize(Duration.ZERO)).isFalse();
    assertThat(wait.synchronize(FOREVER.negated())).isFalse();
    assertThat(List.copyOf(events)).noneMatch(TraceEvent.Sync.class::isInstance);
    hold.release();

    assertThat(wait.synchronize(FOREVER)).isTrue();
    assertThat(result.toIntArray()).containsExactly(7);
  }

  @Test
  void aWaitThatTimesOutDoesNotOrderEvenTheStreamsThatFinished() throws Exception {
    Stream finished = device.stream("finished");
    Stream held = device.stream("held");
    var x = device.buffer("x", INT32, 1);
    var ran = new CountDownLatch(1);
    finished.fill(x, 1);
    finished.callback("ran", ran::countDown);
    await(ran);
    hold(held);

    assertThat(device.synchronize(SHORT)).isFalse();
    held.fill(x, 2);

    expectFindings(FindingKind.RACE);
  }

  @ParameterizedTest
  @EnumSource
  void aTimeoutOfZeroPolls(Subject subject) throws Exception {
    Stream stream = model.stream("s");
    HostBuffer result = model.hostBuffer("result", INT32, 1);
    stream.fill(result, 7);
    TimedWait wait = waitOn(subject, stream);

    while (!wait.synchronize(Duration.ZERO)) {
      LockSupport.parkNanos(100_000);
    }

    assertThat(result.toIntArray()).containsExactly(7);
  }

  @ParameterizedTest
  @EnumSource
  void anInterruptEndsTheWaitAndIsNoOrder(Subject subject) throws Exception {
    Stream stream = model.stream("s");
    hold(stream);
    TimedWait wait = waitOn(subject, stream);
    var outcome =
        new FutureTask<>(
            () -> {
              assertThatThrownBy(() -> wait.synchronize(FOREVER))
                  .isInstanceOf(InterruptedException.class);
              return Thread.currentThread().isInterrupted();
            });

    startWaiting(outcome).interrupt();

    assertThat(outcome.get()).as("the interrupt status").isFalse();
    assertThat(List.copyOf(events)).noneMatch(TraceEvent.Sync.class::isInstance);
  }

  @Test
  void anEarlierInterruptIsThrownEvenIfNoWorkIsLeft() throws Exception {
    Event unrecorded = device.event("unrecorded");
    Thread.currentThread().interrupt();

    assertThatThrownBy(() -> unrecorded.synchronize(FOREVER))
        .isInstanceOf(InterruptedException.class);
    assertThat(unrecorded.synchronize(Duration.ZERO)).isTrue();
  }

  /** There are more polls than a vendor's queue has slots, or than it may have events. */
  @ParameterizedTest
  @EnumSource(names = {"STREAM", "DEVICE"})
  void pollingAStuckStreamUsesUpNothing(Subject subject) throws Exception {
    Stream stream = model.stream("s");
    Hold hold = hold(stream);
    TimedWait wait = waitOn(subject, stream);
    int threads = Thread.activeCount();

    for (int i = 0; i < 1_100; i++) {
      assertThat(wait.synchronize(Duration.ZERO)).isFalse();
    }

    assertThat(Thread.activeCount()).isLessThan(threads + 100);
    hold.release();
    assertThat(wait.synchronize(FOREVER)).isTrue();
  }

  @Test
  void theDefaultStreamAlsoWaitsForTheBlockingStreams() throws Exception {
    Stream main = device.stream("default", StreamOptions.of(StreamKind.DEFAULT));
    Hold hold = hold(device.stream("b", StreamOptions.of(StreamKind.BLOCKING)));

    assertThat(main.synchronize(SHORT)).isFalse();
    hold.release();
    assertThat(main.synchronize(FOREVER)).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aFailureIsThrown(Subject subject) {
    Stream stream = model.stream("s");
    stream.callback(
        "broken",
        () -> {
          throw new ArithmeticException("no result");
        });

    assertThatThrownBy(() -> waitOn(subject, stream).synchronize(FOREVER))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("no result");
    expectFindings(FindingKind.KERNEL_FAULT);
  }

  @Test
  void anAbortEndsTheWaitWithAFailure() {
    Stream stream = device.stream("s");
    hold(stream);
    Event event = stream.record();
    var outcome = new FutureTask<>(() -> event.synchronize(FOREVER));
    startWaiting(outcome);

    stream.abort();

    assertThatThrownBy(outcome::get).cause().hasMessageContaining("was aborted");
  }

  @Test
  void aWaitIsRefusedInACaptureAndAfterTheClose() {
    Stream stream = model.stream("s");
    Graph _ =
        model.capture(
            "g",
            stream,
            () ->
                assertThatThrownBy(() -> stream.synchronize(SHORT))
                    .isInstanceOf(IllegalStateException.class));
    model.close();

    assertThatThrownBy(() -> stream.synchronize(SHORT)).hasMessageContaining("net is closed");
    assertThatThrownBy(() -> model.synchronize(SHORT)).hasMessageContaining("net is closed");
  }

  /** Runs a wait on a virtual thread, and returns the thread once it has parked. */
  private static Thread startWaiting(FutureTask<?> wait) {
    Thread thread = Thread.startVirtualThread(wait);
    while (thread.getState() != Thread.State.TIMED_WAITING && !wait.isDone()) {
      LockSupport.parkNanos(100_000);
    }
    return thread;
  }
}
