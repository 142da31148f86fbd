package dev.weir.runtime.cpu;

import com.sun.management.OperatingSystemMXBean;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Off-heap memory in a shared arena, so that a stale view throws and cannot crash the JVM. */
final class CpuMemory implements HostMemory {
  /** A cache line, so that two buffers never share one. */
  static final int ALIGNMENT = 64;

  /** Any machine has room for this much, and asking how much memory it has would slow start-up. */
  private static final long UNCHECKED_BYTES = 256L << 20;

  /** The bytes that all CPU devices hold together, since they share the machine's memory. */
  private static final AtomicLong HELD = new AtomicLong();

  private final MemorySegment segment;
  private final @Nullable Arena arena;

  private CpuMemory(MemorySegment segment, @Nullable Arena arena) {
    this.segment = segment;
    this.arena = arena;
  }

  /** Linux overcommits memory and then kills the process, so the limit is checked here. */
  @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
  static CpuMemory allocate(long bytes, String device) {
    long held = HELD.get();
    if (bytes > UNCHECKED_BYTES - held && bytes > Machine.BYTES - held) {
      throw new DeviceException(
          "device %s cannot allocate %s bytes: buffers hold %s, and the machine has %s"
              .formatted(device, bytes, held, Machine.BYTES));
    }
    Arena arena = Arena.ofShared();
    try {
      var memory = new CpuMemory(arena.allocate(bytes, ALIGNMENT), arena);
      HELD.addAndGet(bytes);
      return memory;
    } catch (OutOfMemoryError full) {
      arena.close();
      throw new DeviceException(
          "device %s cannot allocate %s bytes: buffers hold %s".formatted(device, bytes, held),
          full);
    }
  }

  static CpuMemory wrap(MemorySegment segment, long bytes) {
    boolean usable =
        segment.isNative()
            && !segment.isReadOnly()
            && segment.scope().isAlive()
            && segment.isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}));
    if (!usable) {
      throw new DeviceException(
          "the CPU can wrap only live, writable native memory that any thread may reach, as from Arena.ofShared()");
    }
    if (segment.byteSize() < bytes) {
      throw new DeviceException(
          "cannot wrap " + bytes + " bytes in a segment of " + segment.byteSize());
    }
    return new CpuMemory(segment.asSlice(0, bytes), null);
  }

  /** The machine's memory, or its container's, which all CPU devices share. */
  static long machineBytes() {
    return Machine.BYTES;
  }

  static MemorySegment bytesOf(Region region) {
    return ((CpuMemory) region.memory()).segment.asSlice(region.offset(), region.bytes());
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public OptionalLong address() {
    return OptionalLong.of(segment.address());
  }

  @Override
  public MemorySegment nativeHandle() {
    return segment;
  }

  @Override
  public Memory part(long offset, long bytes) {
    return new CpuMemory(segment.asSlice(offset, bytes), null);
  }

  @Override
  public void close() {
    if (arena != null) {
      arena.close();
      HELD.addAndGet(-segment.byteSize());
    }
  }

  private static final class Machine {
    static final long BYTES =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();

    private Machine() {}
  }
}
