package dev.weir.sanitizer.handle;

import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The handles that ended most recently, by id and in the order of their ends.
 *
 * <p>It is a linked hash map whose entries are indices into arrays. Every entry outlives several
 * garbage collections, each of which would have to copy an object for it. Entry 0 holds nothing: it
 * ends each bucket's chain, and closes the ring of entries from the oldest to the newest.
 */
final class RecentlyEnded<T extends Handle> {
  private static final int FIRST_CAPACITY = 16;
  private static final int MAX_CHAIN = 64;

  // The four ints of an entry. NEXT is the next in its bucket, or the next unused entry.
  private static final int HASH = 0;
  private static final int NEXT = 1;
  private static final int OLDER = 2;
  private static final int NEWER = 3;
  private static final int STRIDE = 4;

  @SuppressWarnings("unchecked")
  private @Nullable T[] handles = (T[]) new Handle[FIRST_CAPACITY + 1];

  private int[] entries = new int[(FIRST_CAPACITY + 1) * STRIDE];
  private int[] buckets = new int[2 * FIRST_CAPACITY];
  private int firstUnused;
  private int size;

  /** Zero until a chain grows too long, as it does if many ids have the same hash code. */
  private long seed;

  int size() {
    return size;
  }

  @Nullable T get(String id) {
    return handles[find(id)];
  }

  /** Adds a handle whose id is not here, as the newest. */
  void add(T handle) {
    int entry = firstUnused;
    if (entry != 0) {
      firstUnused = entries[entry * STRIDE + NEXT];
    } else {
      entry = size + 1;
      if (entry == handles.length) {
        grow();
      }
    }
    size++;
    handles[entry] = handle;
    entries[entry * STRIDE + HASH] = hashOf(handle.id());
    addToBucket(entry);
    link(entries[OLDER], entry);
    link(entry, 0);
    if (seed == 0 && chainLength(entry) > MAX_CHAIN) {
      reseed();
    }
  }

  void remove(String id) {
    int entry = find(id);
    if (entry != 0) {
      removeEntry(entry);
    }
  }

  /** Removes the oldest handle, of which there must be one, and returns it. */
  T removeOldest() {
    int entry = entries[NEWER];
    T oldest = Objects.requireNonNull(handles[entry]);
    removeEntry(entry);
    return oldest;
  }

  private int find(String id) {
    int hash = hashOf(id);
    int entry = buckets[bucketOf(hash)];
    while (entry != 0
        && (entries[entry * STRIDE + HASH] != hash
            || !Objects.requireNonNull(handles[entry]).id().equals(id))) {
      entry = entries[entry * STRIDE + NEXT];
    }
    return entry;
  }

  private void removeEntry(int entry) {
    int at = entry * STRIDE;
    int bucket = bucketOf(entries[at + HASH]);
    if (buckets[bucket] == entry) {
      buckets[bucket] = entries[at + NEXT];
    } else {
      int before = buckets[bucket];
      while (entries[before * STRIDE + NEXT] != entry) {
        before = entries[before * STRIDE + NEXT];
      }
      entries[before * STRIDE + NEXT] = entries[at + NEXT];
    }
    link(entries[at + OLDER], entries[at + NEWER]);
    handles[entry] = null;
    entries[at + NEXT] = firstUnused;
    firstUnused = entry;
    size--;
  }

  private void addToBucket(int entry) {
    int bucket = bucketOf(entries[entry * STRIDE + HASH]);
    entries[entry * STRIDE + NEXT] = buckets[bucket];
    buckets[bucket] = entry;
  }

  private void link(int older, int newer) {
    entries[older * STRIDE + NEWER] = newer;
    entries[newer * STRIDE + OLDER] = older;
  }

  private int chainLength(int head) {
    int length = 0;
    for (int entry = head; entry != 0; entry = entries[entry * STRIDE + NEXT]) {
      length++;
    }
    return length;
  }

  private int hashOf(String id) {
    if (seed == 0) {
      return id.hashCode();
    }
    long hash = seed;
    for (int i = 0; i < id.length(); i++) {
      hash = (hash ^ (hash >>> 32) ^ id.charAt(i)) * 0x9E37_79B9_7F4A_7C15L;
    }
    return (int) (hash >>> 32);
  }

  /** The seed decides only the buckets, so no result depends on it. */
  private void reseed() {
    seed = ThreadLocalRandom.current().nextLong() | 1;
    Arrays.fill(buckets, 0);
    for (int entry = entries[NEWER]; entry != 0; entry = entries[entry * STRIDE + NEWER]) {
      entries[entry * STRIDE + HASH] = hashOf(Objects.requireNonNull(handles[entry]).id());
      addToBucket(entry);
    }
  }

  /** Ids that count upwards get neighbouring buckets, which share cache lines. */
  private int bucketOf(int hash) {
    return (hash ^ (hash >>> 16)) & (buckets.length - 1);
  }

  /** Doubles the capacity. Every entry is in use. */
  private void grow() {
    handles = Arrays.copyOf(handles, 2 * size + 1);
    entries = Arrays.copyOf(entries, handles.length * STRIDE);
    buckets = new int[2 * buckets.length];
    for (int entry = 1; entry <= size; entry++) {
      addToBucket(entry);
    }
  }
}
