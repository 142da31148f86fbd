package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import dev.weir.vendor.memory.PinnedMemory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Passes kernel arguments that OpenCL cannot take directly: host memory, and slices that are not
 * aligned as a sub-buffer must be. Each is copied to a temporary buffer before the launch, and back
 * after it if the kernel writes it.
 *
 * <p>A generated wrapper kernel that adds the offset would save the copies. But a kernel called
 * from another shares its {@code local} variables between groups, and its vectors would be
 * misaligned.
 */
final class ArgumentStaging {
  private record StagedRange(Memory memory, long offset, long bytes) {
    static StagedRange of(Region region) {
      return new StagedRange(region.memory(), region.offset(), region.bytes());
    }

    boolean partlyOverlaps(StagedRange other) {
      return memory.equals(other.memory)
          && !equals(other)
          && Math.max(offset, other.offset) < Math.min(offset + bytes, other.offset + other.bytes);
    }
  }

  /** The temporary buffers of one launch. */
  final class StagedLaunch implements AutoCloseable {
    private final long queue;
    private final List<Object> arguments;
    private final List<Region> written;
    private final Map<StagedRange, Region> temporaries = new LinkedHashMap<>();

    private StagedLaunch(long queue, List<Object> arguments, List<Region> written) {
      this.queue = queue;
      this.arguments = arguments;
      this.written = written;
    }

    /** Enqueues the copies to the temporary buffers, and returns the arguments to launch with. */
    List<Object> copyIn() {
      return arguments.stream()
          .map(each -> isNeeded(each) ? temporaryFor((Region) each) : each)
          .toList();
    }

    /** Enqueues the copies of what the kernel writes back to the original arguments. */
    void copyOut() {
      for (Region region : written) {
        if (isNeeded(region)) {
          ClCopies.copy(queue, temporaryFor(region), region);
        }
      }
    }

    /** Releases the buffers. OpenCL keeps each until the commands that use it have run. */
    @Override
    public void close() {
      temporaries.values().forEach(temporary -> temporary.memory().close());
    }

    private Region temporaryFor(Region region) {
      StagedRange range = StagedRange.of(region);
      Region temporary = temporaries.get(range);
      if (temporary == null) {
        boolean writable = written.stream().map(StagedRange::of).anyMatch(range::equals);
        Memory memory = ClMemory.allocate(context, addresses, region.bytes(), writable, () -> {});
        temporary = new Region(memory, 0, region.bytes(), region.name());
        temporaries.put(range, temporary);
        ClCopies.copy(queue, region, temporary);
      }
      return temporary;
    }
  }

  private final long context;
  private final SyntheticAddresses addresses;
  private final int alignment;

  /** Whether to stage even the buffers that OpenCL could take directly. */
  private final boolean stageAll;

  ArgumentStaging(long context, SyntheticAddresses addresses, int alignment, boolean stageAll) {
    this.context = context;
    this.addresses = addresses;
    this.alignment = alignment;
    this.stageAll = stageAll;
  }

  boolean isNeeded(Object argument) {
    return argument instanceof Region region
        && region.bytes() > 0
        && (stageAll || PinnedMemory.isPinned(region) || (region.offset() & (alignment - 1)) != 0);
  }

  /** Starts to stage a launch. Throws if copying one argument back could overwrite another. */
  StagedLaunch begin(long queue, Kernel kernel, List<Object> arguments) {
    List<Region> written =
        IntStream.range(0, arguments.size())
            .filter(i -> kernel.parameters().get(i).role().writes())
            .mapToObj(i -> (Region) arguments.get(i))
            .toList();
    for (Region region : written) {
      if (isNeeded(region)
          && written.stream()
              .map(StagedRange::of)
              .anyMatch(StagedRange.of(region)::partlyOverlaps)) {
        throw new DeviceException(
            "%s writes two slices of %s that overlap, and one must be copied, since it is on the host or starts off a multiple of %s bytes; pass one slice that holds both"
                .formatted(kernel, region.name(), alignment));
      }
    }
    return new StagedLaunch(queue, arguments, written);
  }
}
