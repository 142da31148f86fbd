package dev.weir.sanitizer.check;

import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.PendingAccess;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.StreamOrder;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The frees of pooled buffers that did not cover one of the buffer's users.
 *
 * <p>Such a free is harmless for as long as the pool hands out nothing, and for good once the
 * freeing stream has waited for that user. FSDP relies on this: it frees a gradient that the
 * optimizer may still be reading, and makes the gradient's stream wait before its next allocation.
 * So the verdict is put off until a later buffer of the pool is first used.
 */
final class PendingFrees {
  private record PendingFree(StreamOrder stream, PendingAccess user) {
    long line() {
      return Objects.requireNonNull(user.conflict().through().end()).line();
    }

    /** What two frees share if they would always be reported together, as one finding. */
    List<Object> identity() {
      Conflict conflict = user.conflict();
      return List.of(
          stream,
          user.timestamp(),
          conflict.earlier().site(),
          Objects.requireNonNull(conflict.through().end()).site());
    }
  }

  private final HappensBefore happensBefore;

  /** No list is empty, and each is in the order of the frees. */
  private final Map<String, List<PendingFree>> byPool = new HashMap<>();

  private long size;

  PendingFrees(HappensBefore happensBefore) {
    this.happensBefore = happensBefore;
  }

  /** Notes the users that a free on {@code stream} did not cover. */
  void add(String pool, StreamOrder stream, Collection<PendingAccess> users) {
    for (PendingAccess user : users) {
      byPool.computeIfAbsent(pool, _ -> new ArrayList<>()).add(new PendingFree(stream, user));
      size++;
    }
  }

  /**
   * Removes and returns the users of blocks that {@code buffer} could have been given, and with
   * which its first command could then have raced.
   *
   * @param after the causal past of that command
   */
  List<Conflict> takeEarlyFrees(TrackedBuffer buffer, CausalPast after) {
    List<PendingFree> pending = byPool.get(buffer.pool);
    if (pending == null) {
      return List.of();
    }
    var early = new ArrayList<Conflict>();
    var remaining = new ArrayList<PendingFree>();
    for (PendingFree free : pending) {
      if (free.user.isIn(happensBefore.position(free.stream))) {
        continue;
      }
      if (free.line() < buffer.line() && !free.user.isIn(after)) {
        early.add(free.user.conflict());
      } else {
        remaining.add(free);
      }
    }
    size -= pending.size() - remaining.size();
    byPool.compute(buffer.pool, (_, _) -> remaining.isEmpty() ? null : remaining);
    return early;
  }

  long size() {
    return size;
  }

  /** A freeing stream may since have been destroyed, and is then a root only here. */
  void addRoots(ClockCompactor compactor) {
    byPool.values().stream()
        .flatMap(List::stream)
        .map(PendingFree::stream)
        .distinct()
        .forEach(stream -> stream.addRoots(compactor));
  }

  /** Gives each user its representative timestamp, and drops completed users and repeats. */
  void compact(ClockCompactor compactor) {
    byPool.replaceAll((_, pending) -> compacted(pending, compactor));
    byPool.values().removeIf(List::isEmpty);
    size = byPool.values().stream().mapToLong(List::size).sum();
  }

  private static List<PendingFree> compacted(List<PendingFree> pending, ClockCompactor compactor) {
    var kept = new ArrayList<PendingFree>();
    var seen = new HashSet<List<Object>>();
    for (PendingFree free : pending) {
      ClockCompactor.Timestamp old = free.user.timestamp();
      ClockCompactor.Timestamp timestamp = compactor.representative(old.slot(), old.epoch());
      if (timestamp != null) {
        var renamed =
            new PendingFree(free.stream, new PendingAccess(free.user.conflict(), timestamp));
        if (seen.add(renamed.identity())) {
          kept.add(renamed);
        }
      }
    }
    return kept;
  }
}
