package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Places the copies of a launch's buffers in shadow memory. Each has a red zone on both sides,
 * filled with a guard byte. Arguments that overlap keep their overlap, as one {@link AliasGroup}.
 */
final class RedZoneLayout {
  static final int GUARD_BYTES = 4_096;

  /**
   * A large group's red zones are this fraction of it, which covers a whole row of almost any
   * matrix.
   */
  private static final int GUARD_FRACTION = 8;

  private static final int MAX_GUARD_BYTES = 4 << 20;

  /**
   * How many positive byte values, when repeated, form a floating-point number of at most about 1.
   */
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
   * Arguments that overlap, and are copied together.
   *
   * @param from where its lower red zone starts
   * @param to where its upper red zone ends
   * @param guard the byte in its red zones. It differs among 120 groups, or a copy from one red
   *     zone to another would go unnoticed
   */
  record AliasGroup(
      Region original, long from, long start, long to, byte guard, List<PlacedArgument> arguments) {
    long end() {
      return start + original.bytes();
    }
  }

  final List<AliasGroup> groups = new ArrayList<>();

  final List<Kernel.Parameter> parameters;

  private final int alignment;

  RedZoneLayout(Kernel kernel, List<Object> values, int alignment) {
    this.alignment = alignment;
    parameters = kernel.parameters();
    var left = new ArrayList<PlacedArgument>();
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i) instanceof Region region) {
        left.add(new PlacedArgument(i, parameters.get(i), region, 0));
      }
    }
    left.sort(Comparator.comparingLong(argument -> argument.region.offset()));
    while (!left.isEmpty()) {
      addGroup(left);
    }
  }

  long bytes() {
    return groups.isEmpty() ? 0 : groups.getLast().to;
  }

  List<PlacedArgument> arguments() {
    return groups.stream().flatMap(group -> group.arguments.stream()).toList();
  }

  /** Groups the lowest remaining argument with all that overlap it, directly or through others. */
  private void addGroup(List<PlacedArgument> left) {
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
    long guardBytes = Math.clamp(original.bytes() / GUARD_FRACTION, GUARD_BYTES, MAX_GUARD_BYTES);
    long from = bytes();
    // Views of one buffer may differ in type, and the copy must keep each of them aligned.
    int widest = members.stream().mapToInt(each -> each.parameter.type().bytes()).max().orElse(1);
    long start = from + aligned(guardBytes) + lowest.offset() % widest;
    members.replaceAll(
        each ->
            new PlacedArgument(
                each.index,
                each.parameter,
                each.region,
                start + each.region.offset() - lowest.offset()));
    long to = aligned(start + original.bytes() + guardBytes);
    groups.add(new AliasGroup(original, from, start, to, guardOf(groups.size()), members));
  }

  /** A red zone reads as small numbers, since adding to a large number might change no byte. */
  private static byte guardOf(int group) {
    int magnitude = 1 + (0x24 + group) % SMALL_BYTES;
    return (byte) (group / SMALL_BYTES % 2 == 0 ? 0x80 | magnitude : magnitude);
  }

  private long aligned(long offset) {
    return Math.ceilDiv(offset, alignment) * alignment;
  }
}
