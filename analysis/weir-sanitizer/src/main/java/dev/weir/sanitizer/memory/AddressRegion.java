package dev.weir.sanitizer.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of addresses that no buffer crosses the ends of: its living buffers, and what was done
 * there through freed ones. An access searches only its own zone, which is seldom more than one
 * allocator's segment.
 */
final class AddressRegion {
  /** Where a living buffer lies. */
  static final class Extent extends IntervalNode<Extent> {
    final AddressSpace space;
    final TrackedBuffer buffer;
    AddressRegion zone;
    private final long serial;

    // A memo: the stamp of a command that follows all that was done here through freed buffers, so
    // that whatever follows that command need not look. Only an alias's free could add more.
    int clearedSlot;
    long clearedEpoch;

    Extent(AddressSpace space, AddressRegion zone, TrackedBuffer buffer, long first, long serial) {
      super(first, first + (buffer.bytes() - 1), serial);
      this.space = space;
      this.zone = zone;
      this.buffer = buffer;
      this.serial = serial;
    }

    @Override
    long rank() {
      return serial;
    }
  }

  /** Accesses through buffers since freed. */
  final AccessHistory freed;

  private @Nullable Extent extents;
  private long everPlaced;
  private boolean everShared;

  AddressRegion(AccessHistory.Tally tally) {
    freed = new AccessHistory(tally);
  }

  /** Moves the younger into the older, so that nothing moves more than logarithmically often. */
  static AddressRegion merge(AddressRegion one, AddressRegion other) {
    AddressRegion kept = one.everPlaced >= other.everPlaced ? one : other;
    AddressRegion moved = kept == one ? other : one;
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      for (AccessRecord use : moved.freed.drain(tree)) {
        kept.freed.add(tree, use.first, use.last, use);
      }
    }
    for (Extent extent : moved.overlapping(Long.MIN_VALUE, Long.MAX_VALUE)) {
      extent.zone = kept;
      extent.link(null, null);
      kept.extents = IntervalNode.insert(kept.extents, extent);
    }
    kept.everPlaced += moved.everPlaced;
    kept.everShared |= moved.everShared;
    return kept;
  }

  void add(Extent extent) {
    if (!everShared) {
      IntervalNode.forEachOverlapping(extents, extent.first, extent.last, _ -> everShared = true);
    }
    everPlaced++;
    extents = IntervalNode.insert(extents, extent);
  }

  void remove(Extent extent) {
    extents = IntervalNode.remove(extents, extent);
  }

  boolean isEmpty() {
    return extents == null && freed.isEmpty();
  }

  /** Whether two living buffers ever overlapped here. In most programs none do. */
  boolean everShared() {
    return everShared;
  }

  List<Extent> overlapping(long first, long last) {
    var found = new ArrayList<Extent>();
    IntervalNode.forEachOverlapping(extents, first, last, found::add);
    return found;
  }
}
