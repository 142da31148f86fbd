package dev.weir.sanitizer.handle;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ids of one sort: all that live, and the latest that ended. */
public final class Handles<T extends Handle> {
  /** How many freed or destroyed ids of each sort are remembered. */
  public static final int REMEMBERED = 65_536;

  private static final int HOT = 8_192;

  /** Living handles by their ids' hash codes: a lookup in half the loads that the map takes. */
  @SuppressWarnings("unchecked")
  private final @Nullable T[] hot = (T[]) new Handle[HOT];

  private final Map<String, T> live = new HashMap<>();
  private final LinkedHashMap<String, T> ended = new LinkedHashMap<>();

  /** The ids that have left {@link #ended}; null where an unknown id is an error in any case. */
  private final @Nullable EndedIds longEnded;

  private boolean hasForgotten;

  Handles(@Nullable EndedIds longEnded) {
    this.longEnded = longEnded;
  }

  /** Whether more have ended than are remembered. */
  public boolean hasForgotten() {
    return hasForgotten;
  }

  /** Whether an id that is neither alive nor remembered was that of an object. */
  EndedIds.Answer endedLongAgo(String id) {
    return hasForgotten && longEnded != null ? longEnded.find(id) : EndedIds.Answer.NO;
  }

  /** The living object of this id. */
  public @Nullable T live(String id) {
    int place = id.hashCode() & (HOT - 1);
    T handle = hot[place];
    if (handle == null || !handle.id().equals(id)) {
      handle = live.get(id);
      hot[place] = handle;
    }
    return handle;
  }

  /** The object of this id that has ended, if it is still remembered. */
  public @Nullable T ended(String id) {
    return ended.get(id);
  }

  /** All that live. */
  public Collection<T> allLive() {
    return live.values();
  }

  /** Gives the handle its id, and returns the living one that had it. */
  @Nullable T add(T handle) {
    ended.remove(handle.id());
    hot[handle.id().hashCode() & (HOT - 1)] = handle;
    return live.put(handle.id(), handle);
  }

  void end(T handle) {
    live.remove(handle.id());
    hot[handle.id().hashCode() & (HOT - 1)] = null;
    ended.put(handle.id(), handle);
    if (ended.size() > REMEMBERED) {
      String oldest = ended.pollFirstEntry().getKey();
      hasForgotten = true;
      if (longEnded != null) {
        longEnded.add(oldest);
      }
    }
  }
}
