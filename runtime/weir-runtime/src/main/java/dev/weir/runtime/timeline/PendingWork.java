package dev.weir.runtime.timeline;

import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Work that must be done before something is safe: for each of a few streams, a tick. It is a short
 * list, since most things are used on one stream. Guarded by the device's gate.
 */
public final class PendingWork {
  /** One stream's part. */
  public static final class Entry {
    private final StreamTimeline timeline;
    private long tick;
    private @Nullable Entry next;

    private Entry(StreamTimeline progress, long tick, @Nullable Entry next) {
      this.timeline = progress;
      this.tick = tick;
      this.next = next;
    }

    /** The stream. */
    public StreamTimeline timeline() {
      return timeline;
    }

    /** How far it must get. */
    public long tick() {
      return tick;
    }
  }

  private @Nullable Entry first;

  /** Needs a stream to reach this tick too. */
  public void add(StreamTimeline progress, long tick) {
    for (Entry entry = first; entry != null; entry = entry.next) {
      if (entry.timeline == progress) {
        entry.tick = Math.max(entry.tick, tick);
        return;
      }
    }
    prune(null);
    first = new Entry(progress, tick, first);
  }

  /** Needs all that another does. */
  public void addAll(PendingWork other) {
    other.forEach(this::add);
  }

  /**
   * Drops what is known to be done, and with a stream, what lies on it or before its waits. Returns
   * an entry that is left.
   */
  public @Nullable Entry prune(@Nullable StreamTimeline later) {
    Entry kept = null;
    for (Entry entry = first; entry != null; entry = entry.next) {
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

  /** Asks the driver how far its streams are. */
  public void poll() {
    forEach((progress, _) -> progress.poll());
  }

  /** Asks the driver whether all of it is done. */
  public boolean isDone() {
    poll();
    return prune(null) == null;
  }

  /** Whether it names more than one stream. */
  public boolean hasSeveralStreams() {
    return first != null && first.next != null;
  }

  /** Gives each stream with its tick. */
  public void forEach(ObjLongConsumer<StreamTimeline> action) {
    for (Entry entry = first; entry != null; entry = entry.next) {
      action.accept(entry.timeline, entry.tick);
    }
  }
}
