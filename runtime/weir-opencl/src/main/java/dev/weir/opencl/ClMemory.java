package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.OptionalLong;
import java.util.SequencedMap;

/** One reference to a buffer or a sub-buffer. */
final class ClMemory implements Memory {
  private static final long READ_WRITE = 1;
  private static final long READ_ONLY = 4;
  private static final int REGION = 0x1220;
  private static final int PARENT = 0x1107;
  private static final int OFFSET = 0x1108;

  /** How many sub-buffers are kept for later launches. Releasing one that is in flight is legal. */
  private static final int VIEWS_KEPT = 1_024;

  private record Range(long offset, long bytes) {}

  /** A sub-buffer for launches. Once it is released, its handle may be given to another. */
  static final class View {
    final long handle;
    volatile boolean released;

    private View(long handle) {
      this.handle = handle;
    }

    private void release() {
      released = true;
      Cl.RELEASE_MEMORY.release(handle);
    }
  }

  /** The buffer that it is, or is part of; a sub-buffer can have none of its own. */
  final long whole;

  /** Where it starts in that. */
  final long start;

  private final Addresses addresses;
  private final long handle;
  private final Runnable onClose;
  private final SequencedMap<Range, View> views = new LinkedHashMap<>(16, 0.75f, true);

  private OptionalLong address = OptionalLong.empty();

  private ClMemory(Addresses addresses, long handle, long whole, long start, Runnable onClose) {
    this.addresses = addresses;
    this.handle = handle;
    this.whole = whole;
    this.start = start;
    this.onClose = onClose;
  }

  static ClMemory allocate(ClContext context, long bytes, boolean writable, Runnable onClose) {
    long buffer =
        Cl.CREATE_BUFFER.make(context.handle, writable ? READ_WRITE : READ_ONLY, bytes, 0);
    return new ClMemory(context.addresses, buffer, buffer, 0, onClose);
  }

  static ClMemory wrap(ClContext context, long buffer) {
    long parent = Cl.GET_MEMORY_INFO.queryLong(buffer, PARENT);
    long start = Cl.GET_MEMORY_INFO.queryLong(buffer, OFFSET);
    return new ClMemory(
        context.addresses,
        Cl.RETAIN_MEMORY.retain(buffer),
        parent == 0 ? buffer : parent,
        start,
        () -> {});
  }

  /**
   * A sub-buffer for a launch, from an aligned offset. It lasts until a thousand others have been
   * asked for.
   */
  synchronized View view(long offset, long bytes) {
    var range = new Range(offset, bytes);
    View view = views.get(range);
    if (view == null) {
      view = new View(subBuffer(offset, bytes));
      views.put(range, view);
      if (views.size() > VIEWS_KEPT) {
        views.pollFirstEntry().getValue().release();
      }
    }
    return view;
  }

  void fill(long queue, Region region, byte[] pattern) {
    if (region.bytes() > 0) {
      try (Arena arena = Arena.ofConfined()) {
        long copied = arena.allocateFrom(JAVA_BYTE, pattern).address();
        Cl.FILL.call(
            queue, whole, copied, pattern.length, start + region.offset(), region.bytes(), 0, 0, 0);
      }
    }
  }

  @Override
  public synchronized OptionalLong address() {
    if (address.isEmpty()) {
      address = OptionalLong.of(addresses.acquire(whole) + start);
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
        addresses, subBuffer(offset, Math.max(1, bytes)), whole, start + offset, () -> {});
  }

  @Override
  public synchronized void close() {
    onClose.run();
    if (address.isPresent()) {
      addresses.release(whole);
    }
    views.values().forEach(View::release);
    Cl.RELEASE_MEMORY.release(handle);
  }

  private long subBuffer(long offset, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      return Cl.CREATE_SUB_BUFFER.make(
          whole, 0, REGION, arena.allocateFrom(JAVA_LONG, start + offset, bytes).address());
    }
  }
}
