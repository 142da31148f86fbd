package dev.weir.runtime.timeline;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tick of a logical stream, with the driver's fence at that point. One thread may be waiting for
 * it while another releases it, so it is reference counted, under its device's lock.
 */
public final class Timepoint {
  /** How soon a waiting thread notices that what it waits for was aborted. */
  private static final long POLL_NANOS = 10_000_000;

  /** A stream that waits for this timepoint, and the tick of its wait. */
  record Waiter(StickyFailure failure, long tick) {}

  final @Nullable StreamTimeline timeline;

  final long tick;

  /** Null if it was known to be done from the start. */
  final @Nullable Fence fence;

  /** Null once no failure can reach this timepoint. Guarded by {@link StickyFailure}'s lock. */
  @Nullable List<Waiter> waiters;

  /** A timed wait gave up before it was done. Guarded by the device's lock. */
  boolean timedOut;

  private int references = 1;
  private volatile @Nullable SharedFence shared;

  Timepoint(@Nullable StreamTimeline timeline, long tick, @Nullable Fence fence) {
    this.timeline = timeline;
    this.tick = tick;
    this.fence = fence;
    waiters = timeline == null || fence == null ? null : new ArrayList<>(0);
  }

  /** A timepoint in work that Weir did not see. */
  public static Timepoint foreign(Fence fence) {
    return new Timepoint(null, 0, fence);
  }

  /**
   * The fence of a {@linkplain StreamTimeline#mark marked} or foreign timepoint, valid until it is
   * released.
   */
  public Fence fence() {
    return Objects.requireNonNull(fence);
  }

  /** Its stream, or null if someone else recorded it. */
  public @Nullable StreamTimeline timeline() {
    return timeline;
  }

  public long tick() {
    return tick;
  }

  /** Whether the trace shows the work before it to be complete. Any thread may ask. */
  public boolean isTracedComplete() {
    return timeline != null && timeline.traced().isComplete(tick);
  }

  /**
   * Its fence, in a form that another device may keep for any length of time. It must be
   * {@linkplain StreamTimeline#mark marked}. The caller needs no lock, but someone must hold a
   * reference.
   */
  public synchronized Fence share() {
    SharedFence view = shared;
    if (view == null) {
      view = new SharedFence(fence());
      shared = view;
    }
    return view;
  }

  /** Adds a reference. */
  public Timepoint retain() {
    references++;
    return this;
  }

  /** Removes a reference. Removing the last one closes the fence. */
  public void release() {
    if (--references == 0 && fence != null) {
      SharedFence view = shared;
      if (view != null) {
        view.detach();
      }
      fence.close();
    }
  }

  /** Waits for a short time, and returns whether it is done. Call it without the device's lock. */
  public boolean awaitBriefly(Deadline deadline) {
    return fence == null || fence.await(Math.clamp(deadline.remainingNanos(), 1, POLL_NANOS));
  }

  /**
   * Waits until one of the timepoints is done, and returns it. Call it without the device's lock.
   */
  public static Timepoint awaitAny(List<Timepoint> points) {
    long sliceNanos = points.size() == 1 ? POLL_NANOS : POLL_NANOS / 10;
    for (int i = 0; ; i = (i + 1) % points.size()) {
      for (Timepoint point : points) {
        if (point.isDone()) {
          return point;
        }
      }
      var _ = points.get(i).fence().await(sliceNanos);
    }
  }

  /** Asks the driver whether the work before it is done. */
  public boolean isDone() {
    return fence == null || fence.isDone();
  }

  /** Notes that its fence was seen done. Call it under the device's lock. */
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

  /**
   * The failure of the work before it. Until it is done, there may be one that is not known yet.
   */
  public @Nullable DeviceException failure() {
    return timeline == null ? null : timeline.failure.at(tick);
  }

  /** Whether work before it was aborted, so that it is not worth waiting for. */
  public boolean isAborted() {
    return timeline != null && timeline.failure.isAbortedAt(tick);
  }
}
