package dev.weir.runtime.stream;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/**
 * How far the trace shows one stream to be complete, which can be less than its {@link Progress}
 * knows. It may lag behind the trace, but is never ahead of it. Any thread may call it.
 */
public final class TracedProgress {
  /** Waits cross devices, so no device's gate would do. */
  private static final Object LOCK = new Object();

  private record Position(TracedProgress stream, long tick) {}

  /** The wait at a tick of this stream, for a position in another. */
  private record Wait(long tick, Position awaited) {}

  /** For each other stream, the latest wait for it. */
  private final Map<TracedProgress, Wait> waits = new HashMap<>();

  private int pruneAt = 16;
  private volatile long complete;

  /** Whether the trace shows this tick complete. */
  public boolean isPast(long tick) {
    return tick <= complete;
  }

  /**
   * The trace has a sync that covers this tick, and so all that the stream waited for before it.
   */
  public void advanceTo(long tick) {
    if (isPast(tick)) {
      return;
    }
    synchronized (LOCK) {
      var ahead = new ArrayDeque<Position>();
      for (var next = new Position(this, tick); next != null; next = ahead.poll()) {
        TracedProgress stream = next.stream;
        stream.complete = Math.max(stream.complete, next.tick);
        for (var each = stream.waits.values().iterator(); each.hasNext(); ) {
          Wait wait = each.next();
          if (stream.isPast(wait.tick)) {
            each.remove();
            ahead.add(wait.awaited);
          }
        }
      }
    }
  }

  /** The trace has this stream wait for a point, at this tick. */
  public void addWait(long tick, Point point) {
    if (point.progress == null) {
      return;
    }
    TracedProgress other = point.progress.traced();
    synchronized (LOCK) {
      waits.put(other, new Wait(tick, new Position(other, point.tick)));
      if (waits.size() > pruneAt) {
        waits.values().removeIf(wait -> wait.awaited.stream.isPast(wait.awaited.tick));
        pruneAt = Math.max(pruneAt, 2 * waits.size());
      }
    }
  }
}
