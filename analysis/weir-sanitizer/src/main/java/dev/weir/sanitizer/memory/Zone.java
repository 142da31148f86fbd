package dev.weir.sanitizer.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of addresses that no buffer crosses the ends of: its living buffers, and what was done
 * there through freed ones. An access searches only its own zone, which is seldom more than one
 * allocator's segment.
 */
final class Zone {
  /** Where a living buffer lies. */
  static final class Extent extends Span<Extent> {
    final AddressSpace space;
    final Buffer buffer;
    Zone zone;
    private final long serial;

    // A memo: the stamp of a command that follows all that was done here through freed buffers, so
    // that whatever follows that command need not look. Only an alias's free could add more.
    int clearedSlot;
    long clearedEpoch;

    Extent(AddressSpace space, Zone zone, Buffer buffer, long first, long serial) {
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
  final History freed;

  private @Nullable Extent extents;
  private long everPlaced;
  private boolean everShared;

  Zone(History.Tally tally) {
    freed = new History(tally);
  }

  /** Moves the younger into the older, so that nothing moves more than logarithmically often. */
  static Zone merge(Zone one, Zone other) {
    Zone kept = one.everPlaced >= other.everPlaced ? one : other;
    Zone moved = kept == one ? other : one;
    for (int tree = 0; tree < History.TREES; tree++) {
      for (Use use : moved.freed.drain(tree)) {
        kept.freed.add(tree, use.first, use.last, use);
      }
    }
    for (Extent extent : moved.overlapping(Long.MIN_VALUE, Long.MAX_VALUE)) {
      extent.zone = kept;
      extent.link(null, null);
      kept.extents = Span.insert(kept.extents, extent);
    }
    kept.everPlaced += moved.everPlaced;
    kept.everShared |= moved.everShared;
    return kept;
  }

  void add(Extent extent) {
    if (!everShared) {
      Span.forEachOverlapping(extents, extent.first, extent.last, _ -> everShared = true);
    }
    everPlaced++;
    extents = Span.insert(extents, extent);
  }

  void remove(Extent extent) {
    extents = Span.remove(extents, extent);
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
    Span.forEachOverlapping(extents, first, last, found::add);
    return found;
  }
}
