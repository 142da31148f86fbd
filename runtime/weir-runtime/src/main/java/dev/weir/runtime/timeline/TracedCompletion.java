package dev.weir.runtime.timeline;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/**
 * How far the trace shows one stream to be complete, which can be less than its {@link StreamTimeline}
 * knows. It may lag behind the trace, but is never ahead of it. Any thread may call it.
 */
public final class TracedCompletion {
  /** Waits cross devices, so no device's gate would do. */
  private static final Object LOCK = new Object();

  private record Position(TracedCompletion stream, long tick) {}

  /** The wait at a tick of this stream, for a position in another. */
  private record Wait(long tick, Position awaited) {}

  /** For each other stream, the latest wait for it. */
  private final Map<TracedCompletion, Wait> waits = new HashMap<>();

  private int pruneAt = 16;
  private volatile long complete;

  /** Whether the trace shows this tick complete. */
  public boolean isComplete(long tick) {
    return tick <= complete;
  }

  /**
   * The trace has a sync that covers this tick, and so all that the stream waited for before it.
   */
  public void advanceTo(long tick) {
    if (isComplete(tick)) {
      return;
    }
    synchronized (LOCK) {
      var ahead = new ArrayDeque<Position>();
      for (var next = new Position(this, tick); next != null; next = ahead.poll()) {
        TracedCompletion stream = next.stream;
        stream.complete = Math.max(stream.complete, next.tick);
        for (var each = stream.waits.values().iterator(); each.hasNext(); ) {
          Wait wait = each.next();
          if (stream.isComplete(wait.tick)) {
            each.remove();
            ahead.add(wait.awaited);
          }
        }
      }
    }
  }

  /** The trace has this stream wait for a point, at this tick. */
  public void addWait(long tick, Timepoint point) {
    if (point.timeline == null) {
      return;
    }
    TracedCompletion other = point.timeline.traced();
    synchronized (LOCK) {
      waits.put(other, new Wait(tick, new Position(other, point.tick)));
      if (waits.size() > pruneAt) {
        waits.values().removeIf(wait -> wait.awaited.stream.isComplete(wait.awaited.tick));
        pruneAt = Math.max(pruneAt, 2 * waits.size());
      }
    }
  }
}
