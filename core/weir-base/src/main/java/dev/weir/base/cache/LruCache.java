package dev.weir.base.cache;

import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A bounded map that evicts its least recently used entry. It is not thread-safe. */
public final class LruCache<K, V> {
  private final SequencedMap<K, V> entries = new LinkedHashMap<>(16, 0.75f, true);
  private final int capacity;
  private final Consumer<V> onEviction;

  /** A cache of values that need no release. */
  public LruCache(int capacity) {
    this(capacity, _ -> {});
  }

  /** A cache that passes each value it evicts or clears to {@code onEviction}. */
  public LruCache(int capacity, Consumer<V> onEviction) {
    this.capacity = capacity;
    this.onEviction = onEviction;
  }

  /** Returns the key's value, if it has one, and marks it as the most recently used. */
  public @Nullable V get(K key) {
    return entries.get(key);
  }

  /** Stores a value. One that it replaces under the same key does not count as evicted. */
  public void put(K key, V value) {
    entries.put(key, value);
    if (entries.size() > capacity) {
      onEviction.accept(entries.pollFirstEntry().getValue());
    }
  }

  /** Evicts every value. */
  public void clear() {
    entries.values().forEach(onEviction);
    entries.clear();
  }
}
