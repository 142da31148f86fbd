package dev.weir.sanitizer.check;

import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.PendingAccess;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.StreamOrder;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The frees of pooled buffers that did not cover one of the buffer's users.
 *
 * <p>Such a free is harmless for as long as the pool hands out nothing, and for good once the
 * freeing stream has waited for that user. FSDP relies on this: it frees a gradient that the
 * optimizer may still be reading, and makes the gradient's stream wait before its next allocation.
 * So the verdict is put off until a later buffer of the pool is first used.
 */
final class PendingFrees {
  private record ChainKey(StreamOrder freedOn, int slot) {}

  /** Users in one slot. Whatever happens after the latest of them happens after them all. */
  private static final class Chain {
    final List<PendingAccess> users = new ArrayList<>();
    long latestEpoch;
  }

  private static final Comparator<PendingAccess> BY_FREE =
      Comparator.comparingLong(user -> user.free().line());

  private final EpochTable epochTable;
  private final HappensBefore happensBefore;

  /** No map or chain is empty. */
  private Map<String, Map<ChainKey, Chain>> byPool = new HashMap<>();

  private long size;

  PendingFrees(EpochTable epochTable, HappensBefore happensBefore) {
    this.epochTable = epochTable;
    this.happensBefore = happensBefore;
  }

  /** Notes the users that a free on {@code stream} did not cover. */
  void add(String pool, StreamOrder stream, Collection<PendingAccess> users) {
    for (PendingAccess user : users) {
      Chain chain =
          byPool
              .computeIfAbsent(pool, _ -> new LinkedHashMap<>())
              .computeIfAbsent(new ChainKey(stream, user.timestamp().slot()), _ -> new Chain());
      chain.users.add(user);
      chain.latestEpoch = Math.max(chain.latestEpoch, user.timestamp().epoch());
      size++;
    }
  }

  /**
   * Removes and returns the users of blocks that {@code buffer} could have been given, and with
   * which its first command could then have raced. They are in the order of their frees.
   *
   * @param after the causal past of that command
   */
  List<Conflict> takeEarlyFrees(TrackedBuffer buffer, CausalPast after) {
    Map<ChainKey, Chain> chains = byPool.get(buffer.pool);
    if (chains == null) {
      return List.of();
    }
    var early = new ArrayList<PendingAccess>();
    chains.forEach(
        (key, chain) -> {
          epochTable.countStep();
          CausalPast awaited = happensBefore.position(key.freedOn);
          size -= chain.users.size();
          if (awaited.contains(key.slot, chain.latestEpoch)) {
            chain.users.clear();
          } else if (!after.contains(key.slot, chain.latestEpoch)) {
            chain.users.removeIf(user -> user.isIn(awaited));
            moveEarlyUsers(chain, buffer, after, early);
          }
          size += chain.users.size();
        });
    chains.values().removeIf(chain -> chain.users.isEmpty());
    if (chains.isEmpty()) {
      byPool.remove(buffer.pool);
    }
    return early.stream().sorted(BY_FREE).map(PendingAccess::conflict).toList();
  }

  private void moveEarlyUsers(
      Chain chain, TrackedBuffer buffer, CausalPast after, List<PendingAccess> early) {
    List<PendingAccess> users = List.copyOf(chain.users);
    chain.users.clear();
    for (PendingAccess user : users) {
      epochTable.countStep();
      boolean isEarly = user.free().line() < buffer.line() && !user.isIn(after);
      (isEarly ? early : chain.users).add(user);
    }
  }

  long size() {
    return size;
  }

  /** A freeing stream may since have been destroyed, and is then a root only here. */
  void addRoots(ClockCompactor compactor) {
    byPool.values().stream()
        .flatMap(chains -> chains.keySet().stream())
        .map(ChainKey::freedOn)
        .distinct()
        .forEach(stream -> stream.addRoots(compactor));
  }

  /** Gives each user its representative timestamp, and drops completed users and repeats. */
  void compact(ClockCompactor compactor) {
    Map<String, Map<ChainKey, Chain>> previous = byPool;
    byPool = new HashMap<>();
    size = 0;
    previous.forEach(
        (pool, chains) -> {
          var usersByStream = new LinkedHashMap<StreamOrder, List<PendingAccess>>();
          chains.forEach(
              (key, chain) ->
                  usersByStream
                      .computeIfAbsent(key.freedOn, _ -> new ArrayList<>())
                      .addAll(chain.users));
          usersByStream.forEach((stream, users) -> add(pool, stream, compacted(users, compactor)));
        });
  }

  /** Of the frees with one timestamp and the same call stacks, the first stands for all. */
  private static List<PendingAccess> compacted(
      List<PendingAccess> users, ClockCompactor compactor) {
    users.sort(BY_FREE);
    var kept = new ArrayList<PendingAccess>();
    var seen = new HashSet<List<Object>>();
    for (PendingAccess user : users) {
      ClockCompactor.Timestamp timestamp =
          compactor.representative(user.timestamp().slot(), user.timestamp().epoch());
      if (timestamp != null
          && seen.add(List.of(timestamp, user.conflict().earlier().site(), user.free().site()))) {
        kept.add(new PendingAccess(user.conflict(), timestamp));
      }
    }
    return kept;
  }
}
