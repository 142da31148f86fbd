package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Lets one launch take what OpenCL cannot pass: host memory, and a slice that starts off the
 * alignment that a sub-buffer needs. Each is copied to a buffer of its own before the launch, and
 * back after it.
 *
 * <p>Adding the offset in a generated kernel would save the copies, but a kernel that is called
 * from another shares its {@code local} variables between groups, and its vectors would be
 * misaligned.
 */
final class Staging implements AutoCloseable {
  private record Range(Memory memory, long offset, long bytes) {
    static Range of(Region region) {
      return new Range(region.memory(), region.offset(), region.bytes());
    }

    boolean overlapsInPart(Range other) {
      return memory.equals(other.memory)
          && !equals(other)
          && Math.max(offset, other.offset) < Math.min(offset + bytes, other.offset + other.bytes);
    }
  }

  private final ClContext context;
  private final long queue;
  private final List<Object> arguments;
  private final List<Region> written;
  private final Map<Range, Region> standIns = new LinkedHashMap<>();

  Staging(ClContext context, long queue, Kernel kernel, List<Object> arguments) {
    this.context = context;
    this.queue = queue;
    this.arguments = arguments;
    written =
        IntStream.range(0, arguments.size())
            .filter(i -> kernel.parameters().get(i).role().writes())
            .mapToObj(i -> (Region) arguments.get(i))
            .toList();
    for (Region region : written) {
      if (isNeeded(region, context)
          && written.stream().map(Range::of).anyMatch(Range.of(region)::overlapsInPart)) {
        throw new DeviceException(
            "%s writes two slices of %s that overlap, and one must be copied, since it is on the host or starts off a multiple of %s bytes; pass one slice that holds both"
                .formatted(kernel, region.name(), context.alignment));
      }
    }
  }

  static boolean isNeeded(Object argument, ClContext context) {
    return argument instanceof Region region
        && region.bytes() > 0
        && (context.stagesAll
            || region.memory() instanceof PinnedMemory
            || (region.offset() & (context.alignment - 1)) != 0);
  }

  /** The arguments, with stand-ins in place of those that need them. */
  List<Object> bringIn() {
    return arguments.stream()
        .map(each -> isNeeded(each, context) ? standIn((Region) each) : each)
        .toList();
  }

  void bringBack() {
    for (Region region : written) {
      if (isNeeded(region, context)) {
        Transfers.copy(queue, standIn(region), region);
      }
    }
  }

  /** OpenCL keeps a buffer until the commands that use it have run. */
  @Override
  public void close() {
    standIns.values().forEach(standIn -> standIn.memory().close());
  }

  private Region standIn(Region region) {
    Region standIn = standIns.get(Range.of(region));
    if (standIn == null) {
      boolean writable = written.stream().map(Range::of).anyMatch(Range.of(region)::equals);
      standIn =
          new Region(
              ClMemory.allocate(context, region.bytes(), writable, () -> {}),
              0,
              region.bytes(),
              region.name());
      standIns.put(Range.of(region), standIn);
      Transfers.copy(queue, region, standIn);
    }
    return standIn;
  }
}
