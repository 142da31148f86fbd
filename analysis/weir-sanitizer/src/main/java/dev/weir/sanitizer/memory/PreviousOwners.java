package dev.weir.sanitizer.memory;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Remembers which freed buffer last had each address, to say whose data a new buffer may hold. */
public final class PreviousOwners {
  /** A freed buffer's name, and its model if it had one. */
  public record Owner(String buffer, @Nullable String model) {}

  private record Extent(long last, Owner owner) {}

  /** An address space with more extents than this forgets them all. */
  private static final int MAX_EXTENTS = 65_536;

  /** The disjoint extents of each address space, by their first addresses in sortable form. */
  private final Map<AddressSpace, NavigableMap<Long, Extent>> spaces = new HashMap<>();

  /** Notes a buffer that is about to be freed. */
  public void add(TrackedBuffer buffer) {
    if (buffer.space == null) {
      return;
    }
    NavigableMap<Long, Extent> extents = spaces.computeIfAbsent(buffer.space, _ -> new TreeMap<>());
    if (extents.size() >= MAX_EXTENTS) {
      extents.clear();
    }
    long first = AddressSpace.sortable(buffer.address);
    long last = first + (buffer.bytes() - 1);
    for (var old = extents.floorEntry(last);
        old != null && old.getValue().last >= first;
        old = extents.floorEntry(last)) {
      Extent extent = old.getValue();
      if (extent.last > last) {
        extents.put(last + 1, extent);
      }
      if (old.getKey() < first) {
        extents.put(old.getKey(), new Extent(first - 1, extent.owner));
      } else {
        extents.remove(old.getKey());
      }
    }
    extents.put(first, new Extent(last, new Owner(buffer.name(), buffer.model())));
  }

  /** The previous owner of the first byte in a range of a live buffer that has one, or null. */
  public @Nullable Owner find(TrackedBuffer buffer, long offset, long bytes) {
    NavigableMap<Long, Extent> extents = buffer.space == null ? null : spaces.get(buffer.space);
    if (extents == null) {
      return null;
    }
    long first = AddressSpace.sortable(buffer.address) + offset;
    Map.Entry<Long, Extent> found = extents.floorEntry(first);
    if (found == null || found.getValue().last < first) {
      found = extents.higherEntry(first);
    }
    return found != null && found.getKey() <= first + (bytes - 1) ? found.getValue().owner : null;
  }
}
