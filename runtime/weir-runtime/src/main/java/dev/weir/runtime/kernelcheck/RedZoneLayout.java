package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Where a launch's buffers lie in the scratch memory that it runs on. Each has a guard zone on both
 * sides, but arguments that overlap stay overlapping, as one island.
 */
final class RedZoneLayout {
  static final int GUARD_BYTES = 4_096;

  /** A larger island's guards are this part of it, which holds a whole row of nearly any matrix. */
  private static final int GUARD_SHARE = 8;

  private static final int MOST_GUARD_BYTES = 4 << 20;

  /** How many bytes with the sign bit clear repeat to a floating number of at most about 1. */
  private static final int SMALL_BYTES = 0x3C;

  /** A buffer argument, and where its copy starts. */
  record PlacedArgument(int index, Kernel.Parameter parameter, Region region, long start) {
    long end() {
      return start + region.bytes();
    }

    @Override
    public String toString() {
      return "argument `" + parameter.name() + "` (buffer " + region.name() + ")";
    }
  }

  /**
   * Bytes of the program's that are copied as one.
   *
   * @param from where its lower guard starts
   * @param to where its upper guard ends
   * @param guard its guards' byte; no two of 120 islands have the same, or a copy between guards
   *     would pass
   */
  record AliasGroup(
      Region original, long from, long start, long to, byte guard, List<PlacedArgument> arguments) {
    long end() {
      return start + original.bytes();
    }
  }

  final List<AliasGroup> islands = new ArrayList<>();

  private final int alignment;

  RedZoneLayout(Kernel kernel, List<Object> values, int alignment) {
    this.alignment = alignment;
    var left = new ArrayList<PlacedArgument>();
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i) instanceof Region region) {
        left.add(new PlacedArgument(i, kernel.parameters().get(i), region, 0));
      }
    }
    left.sort(Comparator.comparingLong(argument -> argument.region.offset()));
    while (!left.isEmpty()) {
      addIsland(left);
    }
  }

  long bytes() {
    return islands.isEmpty() ? 0 : islands.getLast().to;
  }

  List<PlacedArgument> arguments() {
    return islands.stream().flatMap(island -> island.arguments.stream()).toList();
  }

  /** Takes the lowest argument that is left, and all that overlap it directly or through others. */
  private void addIsland(List<PlacedArgument> left) {
    Region lowest = left.getFirst().region;

    long end = lowest.offset();
    var members = new ArrayList<PlacedArgument>();
    for (var each = left.iterator(); each.hasNext(); ) {
      PlacedArgument next = each.next();
      Region region = next.region;
      if (members.isEmpty() || (region.memory().equals(lowest.memory()) && region.offset() < end)) {
        members.add(next);
        end = Math.max(end, region.offset() + region.bytes());
        each.remove();
      }
    }
    var original =
        new Region(lowest.memory(), lowest.offset(), end - lowest.offset(), lowest.name());
    long guardBytes = Math.clamp(original.bytes() / GUARD_SHARE, GUARD_BYTES, MOST_GUARD_BYTES);
    long from = bytes();
    long start = from + aligned(guardBytes);
    members.replaceAll(
        each ->
            new PlacedArgument(
                each.index,
                each.parameter,
                each.region,
                start + each.region.offset() - lowest.offset()));
    long to = aligned(start + original.bytes() + guardBytes);
    islands.add(new AliasGroup(original, from, start, to, guardOf(islands.size()), members));
  }

  /** A guard reads as a small number, since adding to a large one would change no byte. */
  private static byte guardOf(int island) {
    int magnitude = 1 + (0x24 + island) % SMALL_BYTES;
    return (byte) (island / SMALL_BYTES % 2 == 0 ? 0x80 | magnitude : magnitude);
  }

  private long aligned(long offset) {
    return Math.ceilDiv(offset, alignment) * alignment;
  }
}
