package dev.weir.sanitizer.handle;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The handles of one type, by id: all the live ones, and those that ended most recently. */
public final class HandleRegistry<T extends Handle> {
  /** How many freed or destroyed handles of each type are remembered. */
  public static final int MAX_REMEMBERED = 65_536;

  private static final int CACHE_SIZE = 8_192;

  /** A direct-mapped cache of {@link #live}, whose lookup takes half as many memory loads. */
  @SuppressWarnings("unchecked")
  private final @Nullable T[] cache = (T[]) new Handle[CACHE_SIZE];

  private final Map<String, T> live = new HashMap<>();
  private final RecentlyEnded<T> ended = new RecentlyEnded<>();

  /**
   * The ids evicted from {@link #ended}. Null for buffers, where an unknown id is an error in any
   * case.
   */
  private final @Nullable EndedIds longEnded;

  private boolean hasForgotten;

  HandleRegistry(@Nullable EndedIds longEnded) {
    this.longEnded = longEnded;
  }

  /** Whether more handles have ended than are remembered. */
  public boolean hasForgotten() {
    return hasForgotten;
  }

  /** Whether an id that is neither live nor remembered once named a handle. */
  EndedIds.Membership endedLongAgo(String id) {
    return hasForgotten && longEnded != null ? longEnded.find(id) : EndedIds.Membership.NO;
  }

  /** The live handle with this id, or null. */
  public @Nullable T live(String id) {
    int index = id.hashCode() & (CACHE_SIZE - 1);
    T handle = cache[index];
    if (handle == null || !handle.id().equals(id)) {
      handle = live.get(id);
      cache[index] = handle;
    }
    return handle;
  }

  /** The freed or destroyed handle with this id, if it is still remembered. */
  public @Nullable T ended(String id) {
    return ended.get(id);
  }

  /** All the live handles. */
  public Collection<T> allLive() {
    return live.values();
  }

  /** Registers a handle, and returns the live one that had its id, if any. */
  @Nullable T add(T handle) {
    ended.remove(handle.id());
    cache[handle.id().hashCode() & (CACHE_SIZE - 1)] = handle;
    return live.put(handle.id(), handle);
  }

  void end(T handle) {
    live.remove(handle.id());
    cache[handle.id().hashCode() & (CACHE_SIZE - 1)] = null;
    if (ended.size() == MAX_REMEMBERED) {
      T oldest = ended.removeOldest();
      hasForgotten = true;
      if (longEnded != null) {
        longEnded.add(oldest.id());
      }
    }
    ended.add(handle);
  }
}
