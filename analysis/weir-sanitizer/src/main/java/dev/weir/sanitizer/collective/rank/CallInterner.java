package dev.weir.sanitizer.collective.rank;

import dev.weir.base.cache.LruCache;
import dev.weir.trace.RankEvent.CollectiveEnter;
import java.util.ArrayList;
import java.util.List;

/**
 * Shares equal parts of calls between all ranks. It keeps only the recently used, so a program
 * whose shapes never repeat does not make it grow.
 */
public final class CallInterner {
  private static final int CAPACITY = 1 << 16;

  private final LruCache<CallDescription, CallDescription> descriptions = new LruCache<>(CAPACITY);
  private final LruCache<Signature, Signature> signatures = new LruCache<>(CAPACITY);
  private final LruCache<List<String>, List<String>> sites = new LruCache<>(CAPACITY);

  /** The shared description of a member's call. */
  public CallDescription describe(CollectiveEnter call, Member member, Signature signature) {
    var distances = new ArrayList<Long>(call.after().size());
    for (long earlier : call.after()) {
      if (earlier < call.call()) {
        distances.add(call.call() - earlier);
      }
    }
    var description =
        new CallDescription(
            intern(signatures, signature),
            intern(sites, call.origin().site()),
            member.ordinal(),
            List.copyOf(distances));
    return intern(descriptions, description);
  }

  private static <T> T intern(LruCache<T, T> cache, T value) {
    T shared = cache.get(value);
    if (shared == null) {
      cache.put(value, value);
      return value;
    }
    return shared;
  }
}
