package dev.weir.sanitizer.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The host's memory, or one device's, as {@link AddressRegion}s that do not overlap. Addresses are
 * kept with their top bit flipped, so that they sort as signed numbers.
 */
final class AddressSpace {
  /** Where a zone lies. */
  private static final class Plot extends IntervalNode<Plot> {
    final AddressRegion zone;

    Plot(AddressRegion zone, long first, long last) {
      super(first, last, first);
      this.zone = zone;
    }

    @Override
    long rank() {
      return 0;
    }
  }

  /** Accesses through buffers that lost their id while they lived, and so can never be freed. */
  final AccessHistory abandoned;

  private final AccessHistory.Tally tally;
  private @Nullable Plot plots;
  private long placed;

  // The pending accesses that were dropped: how many, their hull, and whether a buffer lay in it
  // since.
  private long dropped;
  private long droppedFirst = Long.MAX_VALUE;
  private long droppedLast = Long.MIN_VALUE;
  private boolean droppedReused;

  AddressSpace(AccessHistory.Tally tally) {
    this.tally = tally;
    abandoned = new AccessHistory(tally);
  }

  static long sortable(long address) {
    return address ^ Long.MIN_VALUE;
  }

  AddressRegion.Extent place(TrackedBuffer buffer, long address) {
    long first = sortable(address);
    AddressRegion zone = zoneOver(first, first + (buffer.bytes() - 1));
    var extent = new AddressRegion.Extent(this, zone, buffer, first, ++placed);
    zone.add(extent);
    droppedReused |= extent.overlaps(droppedFirst, droppedLast);
    return extent;
  }

  void remove(AddressRegion.Extent extent) {
    extent.zone.remove(extent);
    if (extent.zone.isEmpty()) {
      plotsOver(extent.first, extent.last).forEach(this::dropIfEmpty);
    }
  }

  /** Forgets what was done in a range through freed buffers. */
  void forget(long first, long last) {
    for (Plot plot : plotsOver(first, last)) {
      plot.zone.freed.forget(first, last, null);
      dropIfEmpty(plot);
    }
  }

  /** All that is kept of buffers that are gone. */
  List<AccessHistory> histories() {
    var histories = new ArrayList<>(List.of(abandoned));
    for (Plot plot : plotsOver(Long.MIN_VALUE, Long.MAX_VALUE)) {
      dropIfEmpty(plot);
      if (!plot.zone.freed.isEmpty()) {
        histories.add(plot.zone.freed);
      }
    }
    return histories;
  }

  /** Drops the accesses of buffers that ended long ago, which can lose a {@code reuse-race}. */
  void dropEndedBy(long ordinal) {
    for (AccessHistory history : histories()) {
      for (int tree = 0; tree < AccessHistory.TREES; tree++) {
        for (AccessRecord use : history.drain(tree)) {
          if (use.buffer.endOrdinal > ordinal) {
            history.add(tree, use.first, use.last, use);
          } else {
            dropped++;
            droppedFirst = Math.min(droppedFirst, use.first);
            droppedLast = Math.max(droppedLast, use.last);
            droppedReused = droppedReused || isOccupied(use.first, use.last);
          }
        }
      }
    }
  }

  /** How many accesses were dropped, or zero if no buffer can have raced with one since. */
  long regretted() {
    return droppedReused ? dropped : 0;
  }

  /** The one zone that holds a range, after all that the range touches are joined. */
  private AddressRegion zoneOver(long first, long last) {
    List<Plot> touched = plotsOver(first, last);
    if (touched.isEmpty()) {
      var plot = new Plot(new AddressRegion(tally), first, last);
      plots = IntervalNode.insert(plots, plot);
      return plot.zone;
    }
    Plot lowest = touched.getFirst();
    if (lowest.first <= first && last <= lowest.last) {
      return lowest.zone;
    }
    AddressRegion zone = lowest.zone;
    for (Plot plot : touched) {
      plots = IntervalNode.remove(plots, plot);
      zone = plot == lowest ? zone : AddressRegion.merge(zone, plot.zone);
    }
    plots =
        IntervalNode.insert(
            plots,
            new Plot(zone, Math.min(first, lowest.first), Math.max(last, touched.getLast().last)));
    return zone;
  }

  private boolean isOccupied(long first, long last) {
    return plotsOver(first, last).stream()
        .anyMatch(plot -> !plot.zone.overlapping(first, last).isEmpty());
  }

  private void dropIfEmpty(Plot plot) {
    if (plot.zone.isEmpty()) {
      plots = IntervalNode.remove(plots, plot);
    }
  }

  private List<Plot> plotsOver(long first, long last) {
    var found = new ArrayList<Plot>();
    IntervalNode.forEachOverlapping(plots, first, last, found::add);
    return found;
  }
}
