package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.StridedAccess;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Gives the addresses of each freed block of host memory a new buffer in the trace, such as {@code
 * host memory#2}. Accesses from before and after the free then share no bytes, and do not race. In
 * each buffer, offsets are addresses.
 */
final class ReusedAddresses {
  /** A freed block. Later frees may cut it into several ranges. */
  private final class Block {
    /** Null until it is accessed. */
    private @Nullable MemoryObject buffer;

    private int ranges = 1;

    String bufferId() {
      if (buffer == null) {
        String id = originalId + "#" + ++lastNumber;
        buffer = new MemoryObject(trace, id, MemoryObjectType.HOST, Long.MAX_VALUE, 0, Origin.NONE);
      }
      return buffer.id();
    }

    void removeRange() {
      if (--ranges == 0 && buffer != null) {
        buffer.free(null, true, Origin.NONE);
      }
    }
  }

  private record Range(long end, Block block) {}

  private final TraceBuilder trace;

  /** The buffer of the addresses that have never been freed. */
  private final String originalId;

  private final NavigableMap<Long, Range> byStart = new TreeMap<>();
  private long lastNumber = 1;

  ReusedAddresses(TraceBuilder trace, String originalId) {
    this.trace = trace;
    this.originalId = originalId;
  }

  /** Takes a freed block. Its end is exclusive. */
  void add(long start, long end) {
    splitAt(start);
    splitAt(end);
    remove(byStart.subMap(start, end));
    byStart.put(start, new Range(end, new Block()));
  }

  /** Adds a region's accesses. A new allocation may lie across several freed blocks. */
  void addAccesses(StridedRegion region, boolean assumed, List<StridedAccess> accesses) {
    if (!region.isValid()) {
      return;
    }
    long start = region.start();
    long end = start + region.span();
    if (end <= nextBoundary(start)) {
      region.addAccess(bufferAt(start), assumed, accesses);
    } else if (region.rows() > 1 || region.slices() > 1) {
      region.halves().forEach(half -> addAccesses(half, assumed, accesses));
    } else {
      for (long from = start; from < end; from = nextBoundary(from)) {
        StridedRegion.range(from, Math.min(end, nextBoundary(from)) - from)
            .addAccess(bufferAt(from), assumed, accesses);
      }
    }
  }

  void freeAll() {
    remove(byStart);
  }

  private String bufferAt(long address) {
    Map.Entry<Long, Range> range = rangeAt(address);
    return range == null ? originalId : range.getValue().block().bufferId();
  }

  /** The first address above this one that may be in another buffer. */
  private long nextBoundary(long address) {
    Map.Entry<Long, Range> range = rangeAt(address);
    return range == null
        ? Objects.requireNonNullElse(byStart.higherKey(address), Long.MAX_VALUE)
        : range.getValue().end();
  }

  private Map.@Nullable Entry<Long, Range> rangeAt(long address) {
    Map.Entry<Long, Range> below = byStart.floorEntry(address);
    return below != null && address < below.getValue().end() ? below : null;
  }

  private void splitAt(long address) {
    Map.Entry<Long, Range> entry = rangeAt(address);
    if (entry != null && entry.getKey() < address) {
      Range range = entry.getValue();
      byStart.put(entry.getKey(), new Range(address, range.block()));
      byStart.put(address, range);
      range.block().ranges++;
    }
  }

  private static void remove(Map<Long, Range> ranges) {
    ranges.values().forEach(range -> range.block().removeRange());
    ranges.clear();
  }
}
