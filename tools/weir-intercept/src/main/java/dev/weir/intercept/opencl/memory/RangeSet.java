package dev.weir.intercept.opencl.memory;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A set of addresses, kept as ranges that neither overlap nor adjoin. Ends are exclusive. */
final class RangeSet {
  private final NavigableMap<Long, Long> endByStart = new TreeMap<>();

  void add(long start, long end) {
    long from = start;
    long to = end;
    for (Map.Entry<Long, Long> range = endByStart.floorEntry(to);
        range != null && range.getValue() >= from;
        range = endByStart.floorEntry(to)) {
      from = Math.min(from, range.getKey());
      to = Math.max(to, range.getValue());
      endByStart.remove(range.getKey());
    }
    endByStart.put(from, to);
  }

  boolean overlaps(long start, long end) {
    Map.Entry<Long, Long> below = endByStart.lowerEntry(end);
    return below != null && below.getValue() > start;
  }
}
