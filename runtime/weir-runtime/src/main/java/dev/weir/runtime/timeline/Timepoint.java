package dev.weir.runtime.timeline;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A place in a logical stream, and the driver's fence there. One thread may be waiting on it while
 * another lets go of it, so it counts its holders, under its device's gate.
 */
public final class Timepoint {
  /** How soon a waiting thread notices that what it waits for was aborted. */
  private static final long POLL_NANOS = 10_000_000;

  /** A stream that waits for this point, and the tick of its wait. */
  record Waiter(StickyFailure fate, long tick) {}

  /** The stream that it is in, unless someone else recorded it. */
  final @Nullable StreamTimeline timeline;

  final long tick;

  /** Null if it was known to be done from the start. */
  final @Nullable Fence fence;

  /**
   * Null once no failure can reach this point any more. Guarded by {@link StickyFailure}'s lock.
   */
  @Nullable List<Waiter> waiters;

  private int references = 1;

  Timepoint(@Nullable StreamTimeline progress, long tick, @Nullable Fence fence) {
    this.timeline = progress;
    this.tick = tick;
    this.fence = fence;
    waiters = progress == null || fence == null ? null : new ArrayList<>(0);
  }

  /** A point in work that Weir did not see. */
  public static Timepoint foreign(Fence fence) {
    return new Timepoint(null, 0, fence);
  }

  /** The driver's fence for a mark or a foreign point, valid while the point is held. */
  public Fence fence() {
    return Objects.requireNonNull(fence);
  }

  /** Adds a holder. */
  public Timepoint retain() {
    references++;
    return this;
  }

  /** Takes a holder away; the last one closes the fence. */
  public void release() {
    if (--references == 0 && fence != null) {
      fence.close();
    }
  }

  /** Waits a little, outside the gate, and says whether it is done. */
  public boolean awaitBriefly() {
    return fence == null || fence.await(POLL_NANOS);
  }

  /** Waits, outside the gate, for the first of some points, and returns that. */
  public static Timepoint awaitAny(List<Timepoint> points) {
    long turn = points.size() == 1 ? POLL_NANOS : POLL_NANOS / 10;
    for (int i = 0; ; i = (i + 1) % points.size()) {
      for (Timepoint point : points) {
        if (point.isDone()) {
          return point;
        }
      }
      var _ = points.get(i).fence().await(turn);
    }
  }

  /** Asks the driver whether it is reached. */
  public boolean isDone() {
    return fence == null || fence.isDone();
  }

  /** Takes note, under the gate, that its fence was seen done. */
  public void markComplete() {
    if (timeline != null) {
      timeline.markComplete(tick);
    }
  }

  /** Notes that a sync which this call emitted covers it. */
  public void noteSync(TraceEmitter trace) {
    if (timeline != null) {
      trace.noteSync(timeline.traced(), tick);
    }
  }

  /** What failed before it, as far as is known; all is known once it is done. */
  public @Nullable DeviceException failure() {
    return timeline == null ? null : timeline.failure.at(tick);
  }

  /** Whether work before it was aborted, so that it is not worth waiting for. */
  public boolean isAborted() {
    return timeline != null && timeline.failure.isAbortedAt(tick);
  }
}
