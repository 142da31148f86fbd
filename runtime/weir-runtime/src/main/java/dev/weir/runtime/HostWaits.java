package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Makes the host wait, and traces exactly what it waited for. Guarded by the gate.
 *
 * <p>A sync is written when it returns. If another thread gives the stream more in the meantime, a
 * plain {@code stream_sync} would claim that work too, and hide its races. So before such a change
 * the wait is <em>pinned</em>: what it covers is recorded in a private event, and that is what it
 * synchronises on return.
 */
final class HostWaits {
  /** After this many failures in a row to wait for a stream, the device is taken to be dead. */
  private static final int ATTEMPTS = 3;

  private static final long RETRY_NANOS = 1_000_000;

  /** One stream or one event to wait for. It is not traced if it names neither. */
  private static final class Goal {
    final @Nullable String stream;
    final @Nullable String event;
    final List<Timepoint> points = new ArrayList<>(1);

    /** It was aborted before the wait began, so it is waited for and its failure is old news. */
    final boolean quiet;

    @Nullable String pin;
    boolean reached;

    Goal(@Nullable String stream, @Nullable String event, boolean quiet) {
      this.stream = stream;
      this.event = event;
      this.quiet = quiet;
    }
  }

  /** One call's wait. It takes over the points that it is given, and closing it releases them. */
  final class Wait implements AutoCloseable {
    private final @Nullable Origin origin;
    private final List<Goal> goals = new ArrayList<>(1);
    private boolean wholeDevice;
    private boolean complete;

    private Wait(@Nullable Origin origin) {
      this.origin = origin;
    }

    void add(String stream, Timepoint point) {
      goal(stream, null, false).points.add(point);
    }

    void addEvent(@Nullable String event, Timepoint point) {
      goal(null, event, false).points.add(point);
    }

    void addQuietly(@Nullable String stream, PendingWork work) {
      Goal goal = goal(stream, null, true);
      work.forEach((progress, tick) -> goal.points.add(progress.timepointFor(tick)));
    }

    /** Its goals are all that the device has been given. */
    void coverDevice() {
      wholeDevice = true;
    }

    /**
     * Waits, unless one point that is not done is hopeless, and gives the first failure among all.
     */
    @Nullable DeviceException finish(Predicate<Timepoint> hopeless) {
      if (origin != null) {
        unpinned.add(this);
      }
      gate.runOutside(() -> await(hopeless));
      complete = goals.stream().allMatch(goal -> goal.reached);
      if (origin != null) {
        trace(origin);
      }
      DeviceException failure = null;
      for (Goal goal : goals) {
        for (Timepoint point : goal.points) {
          if (goal.reached) {
            point.markComplete();
            if (origin != null && (goal.stream != null || goal.event != null)) {
              point.confirmTraced();
            }
          }
          failure = failure != null || goal.quiet ? failure : point.failure();
        }
      }
      return failure;
    }

    /** Whether it saw all its work done. */
    boolean isComplete() {
      return complete;
    }

    @Override
    public void close() {
      unpinned.remove(this);
      var failures = new FailureCollector();
      for (Goal goal : goals) {
        if (goal.pin != null && origin != null) {
          recorder.emit(new TraceEvent.EventDestroy(goal.pin, origin));
        }
        failures.attemptEach(goal.points, Timepoint::release);
      }
      failures.throwIfAny();
    }

    private void await(Predicate<Timepoint> hopeless) {
      boolean patient = true;
      for (Goal goal : goals) {
        goal.reached = true;
        for (Timepoint point : goal.points) {
          while (patient && !point.awaitBriefly()) {
            patient =
                goals.stream()
                    .filter(each -> !each.quiet)
                    .flatMap(each -> each.points.stream())
                    .noneMatch(each -> hopeless.test(each) && !each.isDone());
          }
          goal.reached &= patient || point.isDone();
        }
      }
    }

    private Goal goal(@Nullable String stream, @Nullable String event, boolean quiet) {
      goals.add(new Goal(stream, event, quiet));
      return goals.getLast();
    }

    private void trace(Origin at) {
      if (wholeDevice && complete && unpinned.contains(this)) {
        recorder.emit(new TraceEvent.DeviceSync(recorder.device, at));
        return;
      }
      for (Goal goal : goals) {
        String event = goal.pin != null ? goal.pin : goal.event;
        if (goal.reached && event != null) {
          recorder.emit(new TraceEvent.EventSync(event, at));
        } else if (goal.reached && goal.stream != null) {
          recorder.emit(new TraceEvent.StreamSync(goal.stream, at));
        }
      }
    }

    private void pin(Origin at) {
      for (Goal goal : goals) {
        if (goal.stream != null) {
          goal.pin = recorder.names.anonymous();
          recorder.emit(new TraceEvent.EventRecord(goal.pin, goal.stream, at));
        } else if (goal.event != null) {
          // A trace cannot copy an event, but a private stream can wait for it and be recorded.
          String stream = recorder.names.anonymous();
          String copy = recorder.names.anonymous();
          recorder.emit(
              new TraceEvent.StreamCreate(
                  stream, recorder.device, StreamKind.INDEPENDENT, null, at));
          recorder.emit(new TraceEvent.EventWait(goal.event, stream, at));
          recorder.emit(new TraceEvent.EventRecord(copy, stream, at));
          recorder.emit(new TraceEvent.StreamDestroy(stream, at));
          goal.pin = copy;
        }
      }
    }
  }

  private final Recorder recorder;
  private final Gate gate;
  private final List<Wait> unpinned = new ArrayList<>();

  HostWaits(Recorder recorder, Gate gate) {
    this.recorder = recorder;
    this.gate = gate;
  }

  /** Starts a wait that the program asked for; the origin is null if nobody listens. */
  Wait begin(@Nullable Origin origin) {
    return new Wait(origin);
  }

  /**
   * Waits for work on Weir's own behalf, and traces nothing. Even if it throws, the work is then
   * known to be over, or its stream is given up.
   */
  void settle(PendingWork work) {
    Map<StreamTimeline, Long> ticks = new LinkedHashMap<>();
    work.forEach(ticks::put);
    var failures = new FailureCollector();
    ticks.forEach(
        (progress, tick) -> {
          for (int left = ATTEMPTS; left > 0 && !progress.isKnownComplete(tick); left--) {
            failures.attempt(() -> awaitUntraced(progress, tick));
            while (!progress.isKnownComplete(tick) && isStillBusy(progress)) {
              gate.runOutside(() -> LockSupport.parkNanos(RETRY_NANOS));
              new FailureCollector().attempt(() -> awaitUntraced(progress, tick));
            }
          }
          if (!progress.isKnownComplete(tick)) {
            progress.abandon();
          }
        });
    failures.throwIfAny();
  }

  /** Waits, and traces nothing, until one stream of several is past its part of some work. */
  void awaitAny(PendingWork work) {
    try (Wait wait = begin(null)) {
      wait.addQuietly(null, work);
      List<Timepoint> points = wait.goals.getFirst().points;
      gate.outside(() -> Timepoint.awaitAny(points)).markComplete();
    }
  }

  /** Call before a stream is given anything, or destroyed. */
  void beforeChange(String stream, boolean legacy) {
    if (!unpinned.isEmpty()) {
      pin(
          wait ->
              wait.wholeDevice
                  || wait.goals.stream()
                      .anyMatch(
                          goal -> goal.stream != null && (legacy || goal.stream.equals(stream))));
    }
  }

  /** Call before an event is recorded again, or destroyed. */
  void beforeChangeOfEvent(String event) {
    if (!unpinned.isEmpty()) {
      pin(wait -> wait.goals.stream().anyMatch(goal -> event.equals(goal.event)));
    }
  }

  private void awaitUntraced(StreamTimeline progress, long tick) {
    try (Wait wait = begin(null)) {
      wait.addEvent(null, progress.timepointFor(tick));
      var _ = wait.finish(_ -> false);
    }
  }

  /**
   * A long wait asks many times, so it can fail often on a device that is alive and still working.
   */
  private static boolean isStillBusy(StreamTimeline progress) {
    try {
      return !progress.queue().isIdle();
    } catch (DeviceException _) {
      return false;
    }
  }

  private void pin(Predicate<Wait> affected) {
    for (var waits = unpinned.iterator(); waits.hasNext(); ) {
      Wait wait = waits.next();
      if (wait.origin != null && affected.test(wait)) {
        waits.remove();
        wait.pin(wait.origin);
      }
    }
  }
}
