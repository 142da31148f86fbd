package dev.weir.base.cache;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LruCacheTest {
  private final List<Integer> evicted = new ArrayList<>();
  private final LruCache<String, Integer> cache = new LruCache<>(2, evicted::add);

  @Test
  void aFullCacheEvictsTheLeastRecentlyUsedValue() {
    cache.put("a", 1);
    cache.put("b", 2);
    assertThat(cache.get("a")).isOne();
    cache.put("c", 3);

    assertThat(evicted).containsExactly(2);
    assertThat(cache.get("b")).isNull();
    assertThat(cache.get("a")).isOne();
  }

  @Test
  void clearingEvictsEachValueOnce() {
    cache.put("a", 1);
    cache.put("b", 2);
    cache.clear();
    cache.clear();

    assertThat(evicted).containsExactly(1, 2);
    assertThat(cache.get("a")).isNull();
  }
}
