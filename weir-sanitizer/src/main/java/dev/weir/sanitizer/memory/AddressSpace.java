package dev.weir.sanitizer.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The host's memory, or one device's: where its buffers lie, and what was done through those that
 * are gone. Addresses are kept with their top bit flipped, so that they sort as signed numbers.
 */
final class AddressSpace {
  /** Where a living buffer lies. */
  static final class Extent extends Span<Extent> {
    final AddressSpace space;
    final Buffer buffer;
    private final long serial;

    // A memo: the stamp of a command that follows all that was done here through freed buffers, so
    // that whatever follows that command need not look. Only an alias's free could add more.
    int clearedSlot;
    long clearedEpoch;

    private Extent(AddressSpace space, Buffer buffer, long first, long serial) {
      super(first, first + (buffer.bytes() - 1), serial);
      this.space = space;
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

  /** Accesses through buffers that lost their id while they lived, and so can never be freed. */
  final History abandoned;

  private @Nullable Extent extents;
  private long placed;
  private boolean everShared;

  // The pending accesses that were dropped: how many, their hull, and whether a buffer lay in it
  // since.
  private long dropped;
  private long droppedFirst = Long.MAX_VALUE;
  private long droppedLast = Long.MIN_VALUE;
  private boolean droppedReused;

  AddressSpace(History.Tally tally) {
    freed = new History(tally);
    abandoned = new History(tally);
  }

  static long sortable(long address) {
    return address ^ Long.MIN_VALUE;
  }

  Extent place(Buffer buffer, long address) {
    var extent = new Extent(this, buffer, sortable(address), ++placed);
    if (!everShared) {
      Span.forEachOverlapping(extents, extent.first, extent.last, _ -> everShared = true);
    }
    droppedReused |= extent.overlaps(droppedFirst, droppedLast);
    extents = Span.insert(extents, extent);
    return extent;
  }

  void remove(Extent extent) {
    extents = Span.remove(extents, extent);
  }

  /** Whether two living buffers ever overlapped here. In most programs none do. */
  boolean everShared() {
    return everShared;
  }

  /** Drops the accesses of buffers that ended long ago, which can lose a {@code reuse-race}. */
  void dropEndedBy(long ordinal) {
    for (History history : List.of(freed, abandoned)) {
      for (int tree = 0; tree < History.TREES; tree++) {
        for (Use use : history.drain(tree)) {
          if (use.buffer.endOrdinal > ordinal) {
            history.add(tree, use.first, use.last, use);
          } else {
            dropped++;
            droppedFirst = Math.min(droppedFirst, use.first);
            droppedLast = Math.max(droppedLast, use.last);
            droppedReused = droppedReused || !overlapping(use.first, use.last).isEmpty();
          }
        }
      }
    }
  }

  /** How many accesses were dropped, or zero if no buffer can have raced with one since. */
  long regretted() {
    return droppedReused ? dropped : 0;
  }

  List<Extent> overlapping(long first, long last) {
    var found = new ArrayList<Extent>();
    Span.forEachOverlapping(extents, first, last, found::add);
    return found;
  }
}
