package dev.weir.sanitizer.memory;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The address space of the host or of one device, as disjoint {@link AddressRegion}s. Addresses are
 * stored with their top bit flipped, so that they sort correctly as signed numbers.
 */
final class AddressSpace {
  /** The addresses of one region. */
  private static final class RegionNode extends IntervalNode<RegionNode> {
    final AddressRegion region;
    boolean removed;

    RegionNode(AddressRegion region, long first, long last) {
      super(first, last, first);
      this.region = region;
    }

    @Override
    long tiebreak() {
      return 0;
    }
  }

  private static final int CACHE_BITS = 12;

  /**
   * Accesses through buffers whose id was reused while they were live, so that they can never be
   * freed.
   */
  final AccessHistory abandoned;

  private final AccessHistory.RecordCounter counter;
  private @Nullable RegionNode regions;
  private long buffersPlaced;

  /**
   * The region where a buffer was last placed, by a hash of its address. An allocator hands out the
   * same addresses again and again. Null until that has happened often enough to pay for it.
   */
  private @Nullable RegionNode @Nullable [] cache;

  // The pending accesses that were dropped to bound memory: how many, the range that spans them,
  // and whether a buffer has occupied any of that range since.
  private long dropped;
  private long droppedFirst = Long.MAX_VALUE;
  private long droppedLast = Long.MIN_VALUE;
  private boolean droppedReused;

  AddressSpace(AccessHistory.RecordCounter counter) {
    this.counter = counter;
    abandoned = new AccessHistory(counter);
  }

  static long sortable(long address) {
    return address ^ Long.MIN_VALUE;
  }

  AddressRegion.BufferExtent place(TrackedBuffer buffer, long address) {
    long first = sortable(address);
    AddressRegion region = cachedRegionSpanning(first, first + (buffer.bytes() - 1)).region;
    var extent = new AddressRegion.BufferExtent(this, region, buffer, first, ++buffersPlaced);
    region.add(extent);
    droppedReused |= extent.overlaps(droppedFirst, droppedLast);
    return extent;
  }

  void remove(AddressRegion.BufferExtent extent) {
    extent.region.remove(extent);
    if (extent.region.isEmpty()) {
      regionsOverlapping(extent.first, extent.last).forEach(this::dropIfEmpty);
    }
  }

  /** Forgets the accesses that were made to a range through freed buffers. */
  void forget(long first, long last) {
    for (RegionNode node : regionsOverlapping(first, last)) {
      node.region.freed.forget(first, last, (_, _, _) -> true);
      dropIfEmpty(node);
    }
  }

  /** The histories of all the buffers that are no longer live. */
  List<AccessHistory> histories() {
    var histories = new ArrayList<>(List.of(abandoned));
    for (RegionNode node : regionsOverlapping(Long.MIN_VALUE, Long.MAX_VALUE)) {
      dropIfEmpty(node);
      if (!node.region.freed.isEmpty()) {
        histories.add(node.region.freed);
      }
    }
    return histories;
  }

  /**
   * Drops the accesses of the buffers that ended up to this ordinal. A {@code reuse-race} with one
   * of them will be missed.
   */
  void dropFreedUpTo(long ordinal) {
    for (AccessHistory history : histories()) {
      for (int tree = 0; tree < AccessHistory.TREES; tree++) {
        for (AccessRecord record : history.drain(tree)) {
          if (record.buffer.endOrdinal > ordinal) {
            history.add(tree, record, 0);
          } else {
            dropped++;
            droppedFirst = Math.min(droppedFirst, record.first);
            droppedLast = Math.max(droppedLast, record.last);
            droppedReused = droppedReused || isOccupied(record.first, record.last);
          }
        }
      }
    }
  }

  /** How many accesses were dropped, or zero if no buffer can have raced with one since. */
  long droppedInReusedMemory() {
    return droppedReused ? dropped : 0;
  }

  private RegionNode cachedRegionSpanning(long first, long last) {
    if (cache == null) {
      if (buffersPlaced < 1 << CACHE_BITS) {
        return regionSpanning(first, last);
      }
      cache = new RegionNode[1 << CACHE_BITS];
    }
    int index = (int) ((first * 0x9E37_79B9_7F4A_7C15L) >>> -CACHE_BITS);
    RegionNode node = cache[index];
    if (node == null || node.removed || first < node.first || node.last < last) {
      node = regionSpanning(first, last);
      cache[index] = node;
    }
    return node;
  }

  /** The one region that holds a range, after merging all the regions that overlap it. */
  private RegionNode regionSpanning(long first, long last) {
    List<RegionNode> touched = regionsOverlapping(first, last);
    if (touched.isEmpty()) {
      return insert(new RegionNode(new AddressRegion(counter), first, last));
    }
    RegionNode lowest = touched.getFirst();
    if (lowest.first <= first && last <= lowest.last) {
      return lowest;
    }
    AddressRegion region = lowest.region;
    for (RegionNode node : touched) {
      remove(node);
      region = node == lowest ? region : AddressRegion.merge(region, node.region);
    }
    return insert(
        new RegionNode(
            region, Math.min(first, lowest.first), Math.max(last, touched.getLast().last)));
  }

  private RegionNode insert(RegionNode node) {
    regions = IntervalNode.insert(regions, node);
    return node;
  }

  private void remove(RegionNode node) {
    regions = IntervalNode.remove(regions, node);
    node.removed = true;
    // The cache may still hold it, and must not keep other nodes alive.
    node.link(null, null);
  }

  private boolean isOccupied(long first, long last) {
    return regionsOverlapping(first, last).stream()
        .anyMatch(node -> !node.region.overlapping(first, last).isEmpty());
  }

  private void dropIfEmpty(RegionNode node) {
    if (node.region.isEmpty()) {
      remove(node);
    }
  }

  private List<RegionNode> regionsOverlapping(long first, long last) {
    var found = new ArrayList<RegionNode>();
    IntervalNode.forEachOverlapping(regions, first, last, found::add);
    return found;
  }
}
