package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/**
 * Host memory that the platform has pinned: a buffer that stays mapped, and that no command names.
 * It is used only by its address, as the host's side of a transfer.
 */
record PinnedMemory(MemorySegment segment, Runnable onClose) implements HostMemory {
  private static final long READ_WRITE_ON_HOST = 0x11;
  private static final long MAP_READ_WRITE = 0x3;

  @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
  static PinnedMemory allocate(ClContext context, long bytes) {
    long buffer = Cl.CREATE_BUFFER.make(context.handle, READ_WRITE_ON_HOST, bytes, 0);
    long address;
    try {
      address = Cl.MAP.make(context.serviceQueue, buffer, 1, MAP_READ_WRITE, 0, bytes, 0, 0, 0);
    } catch (DeviceException failure) {
      Cl.RELEASE_MEMORY.release(buffer);
      throw failure;
    }
    Arena arena = Arena.ofShared();
    return new PinnedMemory(
        Library.view(address, bytes, arena),
        () -> {
          arena.close();
          try {
            Cl.UNMAP.call(context.serviceQueue, buffer, address, 0, 0, 0);
            Cl.FINISH.call(context.serviceQueue);
          } finally {
            Cl.RELEASE_MEMORY.release(buffer);
          }
        });
  }

  static MemorySegment bytesOf(Region region) {
    return ((PinnedMemory) region.memory()).segment.asSlice(region.offset(), region.bytes());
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
    return new PinnedMemory(segment.asSlice(offset, bytes), () -> {});
  }

  @Override
  public void close() {
    onClose.run();
  }
}
