package dev.weir.runtime.timeline;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/**
 * Makes the host wait for a device, and pins the {@link HostWait}s in progress before their streams
 * or events change. Guarded by the device's lock, which every wait releases while it blocks.
 */
public final class HostWaiter {
  /** After this many failures in a row to wait for a stream, the device is assumed to be dead. */
  private static final int MAX_ATTEMPTS = 3;

  private static final long RETRY_NANOS = 1_000_000;

  /** How many fences of timed-out waits a stream may have pending. */
  private static final int MAX_TIMED_OUT_FENCES = 8;

  private final DeviceLock lock;
  private final TraceEmitter untraced;
  private final List<HostWait> unpinnedWaits = new ArrayList<>();

  public HostWaiter(DeviceLock lock, DeviceTracer tracer) {
    this.lock = lock;
    untraced = tracer.off();
  }

  /** Starts a wait that the program asked for. */
  public HostWait begin(TraceEmitter trace) {
    return begin(trace, Deadline.NONE);
  }

  /** Starts a wait that the program asked for, which gives up at a deadline. */
  public HostWait begin(TraceEmitter trace, Deadline deadline) {
    return new HostWait(trace, deadline, lock, unpinnedWaits);
  }

  /**
   * Waits until a timed wait may put another fence on these streams, and returns false if the
   * deadline comes first. Each wait that times out leaves its fence in the queue, so a program that
   * polls a stuck stream would otherwise fill the queue, or use up the driver's events or threads.
   * The caller must then check again that the streams are open.
   */
  public boolean awaitRoomForFences(List<StreamTimeline> streams, Deadline deadline) {
    try (HostWait wait = begin(untraced, deadline)) {
      boolean full = false;
      for (StreamTimeline stream : streams) {
        Timepoint oldest = stream.oldestTimedOut(MAX_TIMED_OUT_FENCES);
        if (oldest != null) {
          wait.addUntraced(oldest);
          full = true;
        }
      }
      // A failure is left for the caller's own wait to throw.
      return !full || wait.await(Timepoint::isAborted) != null || wait.isComplete();
    }
  }

  /** Waits for a timepoint, and releases it. Nothing is traced, and its failure is not thrown. */
  public void awaitUntraced(Timepoint point, Predicate<Timepoint> givesUp) {
    try (HostWait wait = begin(untraced)) {
      wait.addUntraced(point);
      var _ = wait.await(givesUp);
    }
  }

  /** Waits until any one stream has done its part of some work, and traces nothing. */
  public void awaitAny(PendingWork work) {
    try (HostWait wait = begin(untraced)) {
      wait.addIgnoringFailure(null, work);
      wait.awaitAny();
    }
  }

  /**
   * Waits for work on the runtime's own behalf, and traces nothing. Afterwards, even if this
   * throws, each stream has either finished that work or been abandoned.
   */
  public void drain(PendingWork work) {
    Map<StreamTimeline, Long> ticks = new LinkedHashMap<>();
    work.forEach(ticks::put);
    var failures = new FailureCollector();
    ticks.forEach((timeline, tick) -> drain(timeline, tick, failures));
    failures.throwIfAny();
  }

  /**
   * Call this before work is enqueued on a stream, and before it is destroyed.
   *
   * @param affectsOthers whether the default stream's rule ties this stream to other streams
   */
  public void beforeStreamChange(String stream, boolean affectsOthers) {
    if (!unpinnedWaits.isEmpty()) {
      pin(wait -> wait.dependsOnStream(stream, affectsOthers));
    }
  }

  /** Call this before an event is recorded again, and before it is destroyed. */
  public void beforeEventChange(String event) {
    if (!unpinnedWaits.isEmpty()) {
      pin(wait -> wait.dependsOnEvent(event));
    }
  }

  private void drain(StreamTimeline timeline, long tick, FailureCollector failures) {
    Runnable wait = () -> awaitUntraced(timeline.timepointFor(tick), _ -> false);
    for (int left = MAX_ATTEMPTS; left > 0 && !timeline.isKnownComplete(tick); left--) {
      failures.attempt(wait);
      // A long wait polls many times, so it can fail often on a device that is still working.
      while (!timeline.isKnownComplete(tick) && isStillBusy(timeline)) {
        lock.runUnlocked(() -> LockSupport.parkNanos(RETRY_NANOS));
        new FailureCollector().attempt(wait);
      }
    }
    if (!timeline.isKnownComplete(tick)) {
      timeline.abandon();
    }
  }

  private static boolean isStillBusy(StreamTimeline timeline) {
    try {
      return !timeline.queue().isIdle();
    } catch (DeviceException _) {
      return false;
    }
  }

  private void pin(Predicate<HostWait> affected) {
    for (var waits = unpinnedWaits.iterator(); waits.hasNext(); ) {
      HostWait wait = waits.next();
      if (affected.test(wait)) {
        waits.remove();
        wait.pin();
      }
    }
  }
}
