package dev.weir.runtime.tracing;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/**
 * How much of one stream the trace shows to be complete. The runtime may know of more, since its
 * own waits are not traced. This may lag behind the trace, but is never ahead of it. Any thread may
 * call it.
 */
public final class TracedCompletion {
  /** One lock for the process, since a stream can wait for a stream of another device. */
  private static final Object LOCK = new Object();

  private record StreamTick(TracedCompletion stream, long tick) {}

  /** A wait at a tick of this stream, for a tick of another. */
  private record TracedWait(long tick, StreamTick awaited) {}

  /** For each other stream, the latest wait for it. */
  private final Map<TracedCompletion, TracedWait> waits = new HashMap<>();

  private int pruneAt = 16;
  private volatile long completedTick;

  /** Whether the trace shows this tick complete. */
  public boolean isComplete(long tick) {
    return tick <= completedTick;
  }

  /**
   * The trace has a sync that covers this tick, and so all that the stream waited for before it.
   */
  void advanceTo(long tick) {
    if (isComplete(tick)) {
      return;
    }
    synchronized (LOCK) {
      var pending = new ArrayDeque<StreamTick>();
      for (var next = new StreamTick(this, tick); next != null; next = pending.poll()) {
        TracedCompletion stream = next.stream;
        stream.completedTick = Math.max(stream.completedTick, next.tick);
        for (var each = stream.waits.values().iterator(); each.hasNext(); ) {
          TracedWait wait = each.next();
          if (stream.isComplete(wait.tick)) {
            each.remove();
            pending.add(wait.awaited);
          }
        }
      }
    }
  }

  /** The trace has this stream wait, at a tick, for a tick of another stream. */
  void addWait(long tick, TracedCompletion other, long otherTick) {
    synchronized (LOCK) {
      waits.put(other, new TracedWait(tick, new StreamTick(other, otherTick)));
      if (waits.size() > pruneAt) {
        waits.values().removeIf(wait -> wait.awaited.stream.isComplete(wait.awaited.tick));
        pruneAt = Math.max(pruneAt, 2 * waits.size());
      }
    }
  }
}
