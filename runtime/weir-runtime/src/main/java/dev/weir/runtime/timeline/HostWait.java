package dev.weir.runtime.timeline;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One wait of the host for some streams or an event, traced as exactly the work that it waited for.
 * It takes over the timepoints that are added to it, and {@link #close} releases them. Guarded by
 * the device's lock, which {@link #await} releases while it blocks.
 *
 * <p>A sync enters the trace when the wait returns. If another thread enqueues more work on the
 * stream in the meantime, a plain {@code stream_sync} would cover that work too, and hide its
 * races. So the wait is <em>pinned</em> before such a change: a synthetic event is recorded for
 * what it covers, and the trace gets a sync on that event instead.
 */
public final class HostWait implements AutoCloseable {
  /** One stream or one event to wait for. It is not traced if it names neither. */
  private static final class WaitTarget {
    final @Nullable String stream;
    final @Nullable String event;
    final List<Timepoint> points = new ArrayList<>(1);

    /** Set for work that was aborted before the wait began, whose failure is already known. */
    final boolean ignoresFailure;

    @Nullable String pinnedEvent;
    boolean reached;

    /** Its stream had no work left, so that only the wait's own fence is pending. */
    boolean wasIdle;

    WaitTarget(@Nullable String stream, @Nullable String event, boolean ignoresFailure) {
      this.stream = stream;
      this.event = event;
      this.ignoresFailure = ignoresFailure;
    }
  }

  /**
   * A driver takes a moment to reach a new fence even on an idle stream, and that must not make a
   * short wait for finished work time out. The wait is this long only if native code has enqueued
   * work that the driver's query does not show.
   */
  private static final long IDLE_STREAM_NANOS = 100_000_000;

  private final TraceEmitter trace;
  private final Deadline deadline;
  private final DeviceLock lock;
  private final List<HostWait> unpinnedWaits;
  private final List<WaitTarget> targets = new ArrayList<>(1);
  private boolean coversDevice;
  private boolean complete;

  /** While it blocks, a traced wait stays in {@code unpinnedWaits} until someone pins it. */
  HostWait(TraceEmitter trace, Deadline deadline, DeviceLock lock, List<HostWait> unpinnedWaits) {
    this.deadline = deadline;
    this.trace = trace;
    this.lock = lock;
    this.unpinnedWaits = unpinnedWaits;
  }

  public void addStream(String stream, Timepoint point) {
    addTarget(stream, null, false).points.add(point);
  }

  /** Adds all the work of a stream, behind a new fence if need be. */
  public void addStream(String stream, StreamTimeline timeline) {
    boolean idle = deadline.isTimed() && timeline.isIdle();
    addStream(stream, timeline.tail());
    targets.getLast().wasIdle = idle;
  }

  public void addEvent(String event, Timepoint point) {
    addTarget(null, event, false).points.add(point);
  }

  /** Adds a timepoint that the trace has no name for. */
  public void addUntraced(Timepoint point) {
    addTarget(null, null, false).points.add(point);
  }

  /** Adds work whose failure is not reported. It is traced as a stream's work if one is named. */
  public void addIgnoringFailure(@Nullable String stream, PendingWork work) {
    WaitTarget target = addTarget(stream, null, true);
    work.forEach((timeline, tick) -> target.points.add(timeline.timepointFor(tick)));
  }

  /**
   * Says that the targets are all the work of the device, so that it is traced as a device sync.
   */
  public void coverDevice() {
    coversDevice = true;
  }

  /**
   * Blocks until all the work is done, and returns the first failure in it. If the deadline comes
   * first, it returns null and traces nothing, not even for the streams that did finish.
   *
   * @param givesUp ends the wait early if it holds for a timepoint that is not done
   */
  public @Nullable DeviceException await(Predicate<Timepoint> givesUp) {
    if (trace.isOn()) {
      unpinnedWaits.add(this);
    }
    if (!lock.callUnlocked(() -> block(givesUp))) {
      targets.forEach(target -> target.points.forEach(point -> point.timedOut = true));
      return null;
    }
    complete = targets.stream().allMatch(target -> target.reached);
    emitSyncs();
    DeviceException failure = null;
    for (WaitTarget target : targets) {
      for (Timepoint point : target.points) {
        if (target.reached) {
          point.markComplete();
          if (target.stream != null || target.event != null) {
            point.noteSync(trace);
          }
        }
        if (failure == null && !target.ignoresFailure) {
          failure = point.failure();
        }
      }
    }
    return failure;
  }

  /** Whether {@link #await} saw all the work done. */
  public boolean isComplete() {
    return complete;
  }

  @Override
  public void close() {
    unpinnedWaits.remove(this);
    var failures = new FailureCollector();
    for (WaitTarget target : targets) {
      if (target.pinnedEvent != null) {
        trace.eventDestroy(target.pinnedEvent);
      }
      failures.attemptEach(target.points, Timepoint::release);
    }
    failures.throwIfAny();
  }

  /** Blocks until any one timepoint is done, and traces nothing. */
  void awaitAny() {
    List<Timepoint> points = targets.stream().flatMap(target -> target.points.stream()).toList();
    lock.callUnlocked(() -> Timepoint.awaitAny(points)).markComplete();
  }

  /** Whether its sync would cover more if this stream, or with {@code anyStream} any, had more. */
  boolean dependsOnStream(String stream, boolean anyStream) {
    return coversDevice
        || targets.stream()
            .anyMatch(
                target -> target.stream != null && (anyStream || target.stream.equals(stream)));
  }

  boolean dependsOnEvent(String event) {
    return targets.stream().anyMatch(target -> event.equals(target.event));
  }

  void pin() {
    for (WaitTarget target : targets) {
      if (target.stream != null) {
        target.pinnedEvent = trace.recordSyntheticEvent(target.stream);
      } else if (target.event != null) {
        target.pinnedEvent = trace.copyEvent(target.event);
      }
    }
  }

  private WaitTarget addTarget(
      @Nullable String stream, @Nullable String event, boolean ignoresFailure) {
    targets.add(new WaitTarget(stream, event, ignoresFailure));
    return targets.getLast();
  }

  /** Returns false if the deadline ended the wait. */
  private boolean block(Predicate<Timepoint> givesUp) {
    boolean waiting = true;
    for (WaitTarget target : targets) {
      target.reached = true;
      Deadline limit = target.wasIdle ? deadline.atLeast(IDLE_STREAM_NANOS) : deadline;
      for (Timepoint point : target.points) {
        while (waiting && !point.awaitBriefly(limit)) {
          waiting =
              targets.stream()
                  .filter(each -> !each.ignoresFailure)
                  .flatMap(each -> each.points.stream())
                  .noneMatch(each -> givesUp.test(each) && !each.isDone());
          if (waiting && limit.isOver()) {
            return false;
          }
        }
        target.reached &= waiting || point.isDone();
      }
    }
    return true;
  }

  private void emitSyncs() {
    if (coversDevice && complete && unpinnedWaits.contains(this)) {
      trace.deviceSync();
      return;
    }
    for (WaitTarget target : targets) {
      String event = target.pinnedEvent != null ? target.pinnedEvent : target.event;
      if (target.reached && event != null) {
        trace.eventSync(event);
      } else if (target.reached && target.stream != null) {
        trace.streamSync(target.stream);
      }
    }
  }
}
