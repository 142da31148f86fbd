package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.VectorClock;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A maximal range of addresses that overlapping buffers have occupied, at once or in turn. It holds
 * the live buffers there, and the pending accesses that were made there through freed buffers. No
 * buffer crosses a region's ends, so an access searches only its own region, which is seldom larger
 * than one segment of an allocator.
 */
final class AddressRegion {
  /** The addresses of one live buffer. */
  static final class BufferExtent extends IntervalNode<BufferExtent> {
    final AddressSpace space;
    final TrackedBuffer buffer;
    AddressRegion region;
    private final long serial;

    // Memoized: the timestamp of a command that happens after every access made here through a
    // freed buffer. An access that happens after that command can skip the search. Only the free of
    // an alias could add more such accesses. Epoch 0 means none.
    int checkedSlot;
    long checkedEpoch;

    // Memoized by AliasScan: clocks that contain the command of every write, and of every access,
    // through the buffers of this subtree.
    @Nullable VectorClock writesBound;
    @Nullable VectorClock accessesBound;

    BufferExtent(
        AddressSpace space, AddressRegion region, TrackedBuffer buffer, long first, long serial) {
      super(first, first + (buffer.bytes() - 1), serial);
      this.space = space;
      this.region = region;
      this.buffer = buffer;
      this.serial = serial;
    }

    @Override
    long tiebreak() {
      return serial;
    }

    @Override
    void link(@Nullable BufferExtent newLeft, @Nullable BufferExtent newRight) {
      super.link(newLeft, newRight);
      clearBounds();
    }

    void clearBounds() {
      writesBound = null;
      accessesBound = null;
    }
  }

  /** The pending accesses that were made through buffers that have been freed. */
  final AccessHistory freed;

  private @Nullable BufferExtent extents;
  private long buffersPlaced;
  private boolean hasHadAliases;

  // The pool of the first pooled buffer that was freed here, and whether there has been another.
  private @Nullable String firstPool;
  private boolean hasHadSeveralPools;

  AddressRegion(AccessHistory.RecordCounter counter) {
    freed = new AccessHistory(counter);
  }

  /**
   * Moves the region that has had fewer buffers into the other, so that nothing moves more than a
   * logarithmic number of times.
   */
  static AddressRegion merge(AddressRegion one, AddressRegion other) {
    AddressRegion kept = one.buffersPlaced >= other.buffersPlaced ? one : other;
    AddressRegion moved = kept == one ? other : one;
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      for (AccessRecord record : moved.freed.drain(tree)) {
        kept.freed.add(tree, record, 0);
      }
    }
    for (BufferExtent extent : moved.overlapping(Long.MIN_VALUE, Long.MAX_VALUE)) {
      extent.region = kept;
      extent.link(null, null);
      kept.extents = IntervalNode.insert(kept.extents, extent);
    }
    kept.buffersPlaced += moved.buffersPlaced;
    kept.hasHadAliases |= moved.hasHadAliases;
    kept.hasHadSeveralPools |= moved.hasHadSeveralPools;
    kept.notePool(moved.firstPool);
    return kept;
  }

  void add(BufferExtent extent) {
    if (!hasHadAliases) {
      IntervalNode.forEachOverlapping(
          extents, extent.first, extent.last, _ -> hasHadAliases = true);
    }
    buffersPlaced++;
    extents = IntervalNode.insert(extents, extent);
  }

  void remove(BufferExtent extent) {
    extents = IntervalNode.remove(extents, extent);
  }

  /** The tree of the live buffers. */
  @Nullable BufferExtent extents() {
    return extents;
  }

  /** Clears the bounds of the subtrees that hold an extent, whose buffer has a new access. */
  void clearBoundsAbove(BufferExtent extent) {
    if (extent.writesBound == null && extent.accessesBound == null) {
      return;
    }
    for (BufferExtent node = extents; node != null; ) {
      node.clearBounds();
      int order = node.compare(extent.first, extent.last, extent.tiebreak());
      node = order == 0 ? null : order > 0 ? node.left : node.right;
    }
  }

  /** Notes the pool of a buffer that is freed here. */
  void notePool(@Nullable String pool) {
    if (firstPool == null) {
      firstPool = pool;
    } else if (pool != null && !pool.equals(firstPool)) {
      hasHadSeveralPools = true;
    }
  }

  /** Whether a buffer of another pool than this one may have been freed here. */
  boolean mayHaveOtherPool(String pool) {
    return hasHadSeveralPools || (firstPool != null && !firstPool.equals(pool));
  }

  boolean isEmpty() {
    return extents == null && freed.isEmpty();
  }

  /** Whether two live buffers have ever overlapped here. In most programs none do. */
  boolean hasHadAliases() {
    return hasHadAliases;
  }

  List<BufferExtent> overlapping(long first, long last) {
    var found = new ArrayList<BufferExtent>();
    IntervalNode.forEachOverlapping(extents, first, last, found::add);
    return found;
  }
}
