package dev.weir.intercept.opencl;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A buffer, an image, a pipe, an SVM allocation, or all other host memory. Each is a buffer of the
 * trace's, but the accesses through one that was made from another go to their common root.
 */
final class MemoryObject extends RefCounted {
  enum Sort {
    BUFFER,
    IMAGE,
    /** Made to be read and written at once, so it has no accesses. */
    PIPE,
    SVM,
    HOST
  }

  private static final long WRITE_ONLY = 1 << 1;
  private static final long READ_ONLY = 1 << 2;
  private static final long FINE_GRAINED = 1 << 10;
  private static final long ATOMICS = 1 << 11;

  /** Past this many queues, those that have ended are forgotten. */
  static final int MOST_USERS = 1_024;

  final String id;
  final Sort sort;
  final long bytes;

  /**
   * The mappings, of it and of all that is made from it, that the trace has begun and not ended.
   */
  final List<Mapping> mappings = new ArrayList<>(0);

  @Nullable ImageLayout pixels;

  /** Its layout is unknown, so an access to a part is a guess at the whole. */
  boolean vague;

  /** The host memory that it was told to use, which a command touches along with it. */
  @Nullable ResolvedPointer backing;

  private final TraceBuilder out;
  private final long flags;
  private final Set<QueueObject> users = new LinkedHashSet<>(2);

  /** While a destructor callback is awaited, a mark on each queue after its last use there. */
  private final Map<QueueObject, EventObject> lastUses = new HashMap<>(0);

  private int watchers;
  private boolean lostUsers;
  private @Nullable QueueObject lastUser;
  private @Nullable MemoryObject parent;
  private long offset;
  private boolean freed;

  MemoryObject(TraceBuilder out, String id, Sort sort, long bytes, long flags, Origin origin) {
    this.out = out;
    this.id = id;
    this.sort = sort;
    this.bytes = bytes;
    this.flags = flags;
    Space space = sort == Sort.HOST ? Space.HOST : Space.DEVICE;
    out.write(new TraceEvent.Alloc(id, bytes, null, OptionalLong.empty(), space, 0, null, origin));
  }

  void makePartOf(MemoryObject whole, long start) {
    parent = whole;
    offset = start;
    whole.hold();
  }

  MemoryObject root() {
    return parent == null ? this : parent.root();
  }

  /** All of it, from its own start. */
  StridedRegion all() {
    return pixels == null || vague ? StridedRegion.range(0, bytes) : pixels.all();
  }

  /** The same bytes, from its root's start. */
  StridedRegion inRoot(StridedRegion box) {
    return parent == null ? box : parent.inRoot(box.movedBy(offset));
  }

  boolean isReadOnly() {
    return (flags & READ_ONLY) != 0 || (parent != null && parent.isReadOnly());
  }

  boolean isWriteOnly() {
    return (flags & WRITE_ONLY) != 0 || (parent != null && parent.isWriteOnly());
  }

  /** The host needs no mapping to use it. */
  boolean isFineGrained() {
    return sort == Sort.SVM && (flags & FINE_GRAINED) != 0;
  }

  /** The host can read and write its bytes at any time, with no call. */
  boolean isHostMemory() {
    return sort == Sort.HOST || isFineGrained() || root().backing != null;
  }

  /** Kernels may order their use of it among themselves. */
  boolean hasAtomics() {
    return sort == Sort.SVM && (flags & ATOMICS) != 0;
  }

  void describe(StridedRegion box, boolean assumed, List<Access> accesses) {
    if (freed) {
      box.describe(id, assumed, accesses);
      return;
    }
    if (sort == Sort.PIPE) {
      return;
    }
    StridedRegion known = vague ? all() : box;
    if (parent != null) {
      parent.describe(known.movedBy(offset), assumed || vague, accesses);
      return;
    }
    known.describe(id, assumed || vague, accesses);
    if (backing != null) {
      backing.object().describe(known.movedBy(backing.offset()), assumed || vague, accesses);
    }
  }

  void noteUser(QueueObject queue) {
    if (queue != lastUser && sort != Sort.HOST && sort != Sort.SVM && !freed && !queue.isEnded()) {
      lastUser = queue;
      if (users.add(queue)) {
        queue.addUsedObject();
        // Tidying at each power of two keeps the set small at a constant cost.
        if (users.size() > MOST_USERS && Integer.bitCount(users.size() - 1) == 1) {
          forgetEndedUsers();
        }
      }
      if (parent != null) {
        parent.noteUser(queue);
      }
    }
  }

  private void forgetEndedUsers() {
    for (QueueObject queue : List.copyOf(users)) {
      if (queue.isEnded()) {
        users.remove(queue);
        queue.removeUsedObject();
        lostUsers |= watchers == 0;
      }
    }
  }

  /** Starts to mark its uses. Those so far are covered by all that their queues have been given. */
  void watch() {
    if (watchers++ == 0) {
      users.forEach(queue -> lastUses.put(queue, queue.record()));
    }
  }

  /** Call when a command that uses it has been written. */
  void markUse(QueueObject queue) {
    EventObject older = watchers == 0 ? null : lastUses.put(queue, queue.record());
    if (older != null) {
      older.drop();
    }
    if (parent != null) {
      parent.markUse(queue);
    }
  }

  /** The host has learned that all its uses are complete. */
  void seeUses(Origin origin) {
    if (lostUsers) {
      out.notModelled(
          "%s was used by more than %s queues, so its destructor callback is taken to mean that all work is complete"
              .formatted(id, MOST_USERS),
          origin);
      out.assumeAllComplete(origin);
    }
    lastUses.values().forEach(mark -> mark.see(origin));
  }

  void unwatch() {
    if (--watchers == 0) {
      lastUses.values().forEach(EventObject::drop);
      lastUses.clear();
    }
  }

  /** Frees it in a queue's order, or with none, at once, as SVM is. */
  void free(@Nullable QueueObject queue, boolean deferred, Origin origin) {
    freed = true;
    mappings.clear();
    out.write(new TraceEvent.Free(id, queue == null ? null : queue.id, deferred, false, origin));
  }

  boolean isFreed() {
    return freed;
  }

  @Override
  void end(Origin origin) {
    if (sort == Sort.SVM || sort == Sort.HOST) {
      return;
    }

    users.forEach(QueueObject::removeUsedObject);
    users.clear();
    lastUser = null;
    root().mappings.removeIf(mapping -> mapping.object() == this);
    free(null, true, origin);
    if (parent != null) {
      parent.drop();
    }
  }

  @Override
  void releasedAgain(Origin origin) {
    free(null, true, origin);
  }
}
