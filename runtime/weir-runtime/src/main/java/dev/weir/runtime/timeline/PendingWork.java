package dev.weir.runtime.timeline;

import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Work that must be complete before something is safe, as one tick for each of some streams. It is
 * a linked list, since most things are used on a single stream. Guarded by the device's lock.
 */
public final class PendingWork {
  /** One stream, and the tick that it must complete. */
  public static final class StreamWork {
    private final StreamTimeline timeline;
    private long tick;
    private @Nullable StreamWork next;

    private StreamWork(StreamTimeline timeline, long tick, @Nullable StreamWork next) {
      this.timeline = timeline;
      this.tick = tick;
      this.next = next;
    }

    public StreamTimeline timeline() {
      return timeline;
    }

    public long tick() {
      return tick;
    }
  }

  private @Nullable StreamWork first;

  /** Adds a stream's work up to a tick. */
  public void add(StreamTimeline timeline, long tick) {
    for (StreamWork entry = first; entry != null; entry = entry.next) {
      if (entry.timeline == timeline) {
        entry.tick = Math.max(entry.tick, tick);
        return;
      }
    }
    prune(null);
    first = new StreamWork(timeline, tick, first);
  }

  public void addAll(PendingWork other) {
    other.forEach(this::add);
  }

  /**
   * Removes the work that is known to be complete, and returns an entry that is left, if any.
   *
   * @param later a stream whose own work, and the work that it has waited for, is removed too
   */
  public @Nullable StreamWork prune(@Nullable StreamTimeline later) {
    StreamWork kept = null;
    for (StreamWork entry = first; entry != null; entry = entry.next) {
      StreamTimeline earlier = entry.timeline;
      if (!earlier.isKnownComplete(entry.tick)
          && (later == null || (later != earlier && later.tickWaitedFor(earlier) < entry.tick))) {
        kept = entry;
      } else if (kept == null) {
        first = entry.next;
      } else {
        kept.next = entry.next;
      }
    }
    return first;
  }

  /** Asks the driver how far each stream has got. */
  public void poll() {
    forEach((timeline, _) -> timeline.poll());
  }

  /** Asks the driver whether all of it is done. */
  public boolean isDone() {
    poll();
    return prune(null) == null;
  }

  public boolean hasSeveralStreams() {
    return first != null && first.next != null;
  }

  public void forEach(ObjLongConsumer<StreamTimeline> action) {
    for (StreamWork entry = first; entry != null; entry = entry.next) {
      action.accept(entry.timeline, entry.tick);
    }
  }
}
