package dev.weir.runtime.stream;

import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Work that must be done before something is safe: for each of a few streams, a tick. It is a short
 * list, since most things are used on one stream. Guarded by the device's gate.
 */
public final class Backlog {
  /** One stream's part. */
  public static final class Entry {
    private final Progress progress;
    private long tick;
    private @Nullable Entry next;

    private Entry(Progress progress, long tick, @Nullable Entry next) {
      this.progress = progress;
      this.tick = tick;
      this.next = next;
    }

    /** The stream. */
    public Progress progress() {
      return progress;
    }

    /** How far it must get. */
    public long tick() {
      return tick;
    }
  }

  private @Nullable Entry first;

  /** Needs a stream to reach this tick too. */
  public void add(Progress progress, long tick) {
    for (Entry entry = first; entry != null; entry = entry.next) {
      if (entry.progress == progress) {
        entry.tick = Math.max(entry.tick, tick);
        return;
      }
    }
    settle(null);
    first = new Entry(progress, tick, first);
  }

  /** Needs all that another does. */
  public void addAll(Backlog other) {
    other.forEach(this::add);
  }

  /**
   * Drops what is known to be done, and with a stream, what lies on it or before its waits. Returns
   * an entry that is left.
   */
  public @Nullable Entry settle(@Nullable Progress later) {
    Entry kept = null;
    for (Entry entry = first; entry != null; entry = entry.next) {
      Progress earlier = entry.progress;
      if (!earlier.isKnownPast(entry.tick)
          && (later == null || (later != earlier && later.followedTo(earlier) < entry.tick))) {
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
    return settle(null) == null;
  }

  /** Whether it names more than one stream. */
  public boolean isSpread() {
    return first != null && first.next != null;
  }

  /** Gives each stream with its tick. */
  public void forEach(ObjLongConsumer<Progress> action) {
    for (Entry entry = first; entry != null; entry = entry.next) {
      action.accept(entry.progress, entry.tick);
    }
  }
}
