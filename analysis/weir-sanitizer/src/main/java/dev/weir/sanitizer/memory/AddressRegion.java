package dev.weir.sanitizer.memory;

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
  }

  /** The pending accesses that were made through buffers that have been freed. */
  final AccessHistory freed;

  private @Nullable BufferExtent extents;
  private long buffersPlaced;
  private boolean hasHadAliases;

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
