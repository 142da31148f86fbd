package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.base.cache.LruCache;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** Device memory that is one reference to an OpenCL buffer or sub-buffer. */
final class ClMemory implements Memory {
  private static final long READ_WRITE = 1;
  private static final long READ_ONLY = 4;
  private static final int REGION = 0x1220;
  private static final int PARENT = 0x1107;
  private static final int OFFSET = 0x1108;

  /** Evicting a sub-buffer that pending launches use is safe, since OpenCL keeps it for them. */
  private static final int MAX_CACHED_SUB_BUFFERS = 1_024;

  private record SubBufferRange(long offset, long bytes) {}

  /** A cached sub-buffer. Once it is released, OpenCL may reuse its handle for another. */
  static final class SubBuffer {
    final long handle;
    volatile boolean released;

    private SubBuffer(long handle) {
      this.handle = handle;
    }

    private void release() {
      released = true;
      Cl.RELEASE_MEMORY.release(handle);
    }
  }

  /** The top-level buffer that this is, or is part of. OpenCL has no sub-buffer of a sub-buffer. */
  final long root;

  /** Its offset in {@link #root}. */
  final long start;

  private final SyntheticAddresses addresses;
  private final long handle;
  private final Runnable onClose;
  private final LruCache<SubBufferRange, SubBuffer> subBuffers =
      new LruCache<>(MAX_CACHED_SUB_BUFFERS, SubBuffer::release);

  private OptionalLong address = OptionalLong.empty();

  private ClMemory(
      SyntheticAddresses addresses, long handle, long root, long start, Runnable onClose) {
    this.addresses = addresses;
    this.handle = handle;
    this.root = root;
    this.start = start;
    this.onClose = onClose;
  }

  static ClMemory allocate(
      long context, SyntheticAddresses addresses, long bytes, boolean writable, Runnable onClose) {
    long buffer = Cl.CREATE_BUFFER.create(context, writable ? READ_WRITE : READ_ONLY, bytes, 0);
    return new ClMemory(addresses, buffer, buffer, 0, onClose);
  }

  static ClMemory wrap(SyntheticAddresses addresses, long buffer) {
    long parent = Cl.GET_MEMORY_INFO.queryLong(buffer, PARENT);
    long start = Cl.GET_MEMORY_INFO.queryLong(buffer, OFFSET);
    return new ClMemory(
        addresses, Cl.RETAIN_MEMORY.retain(buffer), parent == 0 ? buffer : parent, start, () -> {});
  }

  /**
   * A sub-buffer to pass to a kernel. The offset must be aligned. The result is valid until it is
   * evicted from the cache.
   */
  synchronized SubBuffer cachedSubBuffer(long offset, long bytes) {
    var range = new SubBufferRange(offset, bytes);
    SubBuffer subBuffer = subBuffers.get(range);
    if (subBuffer == null) {
      subBuffer = new SubBuffer(createSubBuffer(offset, bytes));
      subBuffers.put(range, subBuffer);
    }
    return subBuffer;
  }

  void fill(long queue, Region region, byte[] pattern) {
    if (region.bytes() > 0) {
      try (Arena arena = Arena.ofConfined()) {
        long copied = arena.allocateFrom(JAVA_BYTE, pattern).address();
        Cl.FILL.call(
            queue, root, copied, pattern.length, start + region.offset(), region.bytes(), 0, 0, 0);
      }
    }
  }

  @Override
  public synchronized OptionalLong address() {
    if (address.isEmpty()) {
      address = OptionalLong.of(addresses.acquire(root) + start);
    }
    return address;
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.ofAddress(handle);
  }

  @Override
  public Memory part(long offset, long bytes) {
    return new ClMemory(
        addresses, createSubBuffer(offset, Math.max(1, bytes)), root, start + offset, () -> {});
  }

  @Override
  public synchronized void close() {
    onClose.run();
    if (address.isPresent()) {
      addresses.release(root);
    }
    subBuffers.clear();
    Cl.RELEASE_MEMORY.release(handle);
  }

  private long createSubBuffer(long offset, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      return Cl.CREATE_SUB_BUFFER.create(
          root, 0, REGION, arena.allocateFrom(JAVA_LONG, start + offset, bytes).address());
    }
  }
}
