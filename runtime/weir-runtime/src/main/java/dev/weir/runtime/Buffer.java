package dev.weir.runtime;

import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Off-heap elements of one type, or a slice of them. The contents of a new buffer are undefined,
 * and the sanitizer warns of a read of bytes that nothing has written.
 *
 * <p>The model or device that created a buffer owns it, and closes it if the program has not. Any
 * thread may use it. Only {@link #close} of a wrapped buffer waits for the device.
 */
public abstract sealed class Buffer implements AutoCloseable permits DeviceBuffer, HostBuffer {
  final BufferDispatcher buffers;
  final BufferAllocation allocation;

  /** The buffer that this is a slice of. Holding it keeps it from being reported as leaked. */
  final @Nullable Buffer whole;

  private final DataType type;
  private final long start;
  private final long length;

  /** Created on first use, to keep allocation cheap. Threads that race here create equal ones. */
  private @Nullable BufferRange range;

  Buffer(BufferDispatcher buffers, BufferAllocation allocation, DataType type, long length) {
    this.buffers = buffers;
    this.allocation = allocation;
    this.type = type;
    this.length = length;
    start = 0;
    whole = null;
  }

  /** A slice. */
  Buffer(Buffer parent, long offset, long length) {
    if (offset < 0 || length < 0 || length > parent.length - offset) {
      throw new IndexOutOfBoundsException(
          "cannot take %s elements from offset %s of %s".formatted(length, offset, parent));
    }
    this(parent, parent.type, parent.start + offset, length);
  }

  /** The same bytes as another type. */
  Buffer(Buffer parent, DataType type) {
    Kernel.requireElementType(type, parent.name());
    int width = type.bytes();
    if (parent.byteOffset() % width != 0 || parent.bytes() % width != 0) {
      throw new IllegalArgumentException(
          "cannot view %s as %s: it has %s bytes from byte %s on, and both must be multiples of %s"
              .formatted(parent, type, parent.bytes(), parent.byteOffset(), width));
    }
    this(parent, type, parent.byteOffset() / width, parent.bytes() / width);
  }

  private Buffer(Buffer parent, DataType type, long start, long length) {
    buffers = parent.buffers;
    allocation = parent.allocation;
    this.type = type;
    this.start = start;
    this.length = length;
    whole = parent.whole == null ? parent : parent.whole;
  }

  /** Its name in findings. A name that was used before gets a suffix: {@code #2} and so on. */
  public final String name() {
    return allocation.id();
  }

  /** The type of its elements. */
  public final DataType type() {
    return type;
  }

  /** How many elements it has. */
  public final long length() {
    return length;
  }

  /** Its size in bytes. */
  public final long bytes() {
    return length * type.bytes();
  }

  /** Where it starts in the whole buffer, which is what {@link #nativeHandle} refers to. */
  public final long byteOffset() {
    return start * type.bytes();
  }

  /** The {@code length} elements from {@code offset} on. A slice owns no memory. */
  public abstract Buffer slice(long offset, long length);

  /**
   * The same bytes as elements of another type. Nothing is converted or copied. The result is a
   * slice, so it owns no memory, and findings call it by this buffer's name.
   *
   * @throws IllegalArgumentException if the type is complex, or if {@link #byteOffset} or {@link
   *     #bytes} is not a multiple of its size
   */
  public abstract Buffer as(DataType type);

  /** Declares that a callback or a library call reads this. */
  public final Use reading() {
    return new Use(this, false);
  }

  /** Declares that a callback or a library call writes this, and perhaps reads it. */
  public final Use writing() {
    return new Use(this, true);
  }

  /**
   * The whole buffer's handle in the vendor's API; on the CPU, its bytes. Accesses through the
   * handle are checked only inside a {@link Stream#call} that declares them. Taking the handle
   * anywhere else ends the check for reads of unwritten bytes. Once the buffer is closed, its pool
   * may reuse the memory.
   */
  public final MemorySegment nativeHandle() {
    return buffers.nativeHandle(allocation);
  }

  /**
   * Rejects further use, and returns the memory to its pool. The pool reuses the memory only after
   * the commands that use it have run, on whichever streams. This call does not wait for them,
   * unless the memory is wrapped. Closing again, or closing a slice or a {@link Model#value}, does
   * nothing.
   */
  @Override
  public final void close() {
    if (whole == null) {
      try {
        buffers.close(allocation);
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }

  @Override
  public final String toString() {
    String slice = whole == null ? "" : "[" + start + ", " + (start + length) + ")";
    return "buffer " + name() + slice + " (" + length + " " + type + ")";
  }

  /** This buffer as the internal packages see it. */
  final BufferRange range() {
    BufferRange known = range;
    if (known == null) {
      known = new BufferRange(allocation, type, byteOffset(), bytes(), this);
      range = known;
    }
    return known;
  }

  /** Validates the arguments for a new buffer, and returns its size in bytes. */
  static long validSize(String name, DataType type, long length) {
    Kernel.requireName(name, "a buffer");
    Kernel.requireElementType(type, name);
    if (length < 0 || Math.multiplyHigh(length, 2L * type.bytes()) != 0) {
      throw new IllegalArgumentException(
          "buffer " + name + " cannot have " + length + " elements of " + type);
    }
    return length * type.bytes();
  }
}
