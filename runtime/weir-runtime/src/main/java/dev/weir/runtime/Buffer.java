package dev.weir.runtime;

import dev.weir.runtime.spi.Region;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Off-heap elements of one type, or a slice of them. A new buffer's contents are not defined.
 *
 * <p>Any thread may use it. The model or device that it was made from closes it if nobody has by
 * then.
 */
public abstract sealed class Buffer implements AutoCloseable permits DeviceBuffer, HostBuffer {
  final Allocation allocation;

  /** What it is a slice of, which it keeps from being reported as collected. */
  final @Nullable Buffer whole;

  private final DataType type;
  private final long start;
  private final long length;

  /** Made on first use, like the name in it. Threads that race here make equal ones. */
  private @Nullable Region region;

  Buffer(Allocation allocation, DataType type, long start, long length, @Nullable Buffer parent) {
    this.allocation = allocation;
    this.type = type;
    this.start = start;
    this.length = length;
    whole = parent == null || parent.whole == null ? parent : parent.whole;
  }

  /** What findings call it: its name, with {@code #2} and so on where that was used before. */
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

  /** Its size. */
  public final long bytes() {
    return length * type.bytes();
  }

  /** Where it starts in the whole buffer, which {@link #nativeHandle} names. */
  public final long byteOffset() {
    return start * type.bytes();
  }

  /** A view of {@code length} elements from {@code offset} on. It owns nothing. */
  public abstract Buffer slice(long offset, long length);

  /** Declares to a callback or a library call that it reads this. */
  public final Use reading() {
    return new Use(this, false);
  }

  /** Declares to a callback or a library call that it writes this, and perhaps reads it. */
  public final Use writing() {
    return new Use(this, true);
  }

  /**
   * What the vendor's API calls the whole buffer; on the CPU, its bytes. What is done through it is
   * checked only inside a {@link Stream#call} that declares it. Once the buffer is closed, its pool
   * may give those bytes to another.
   */
  public final MemorySegment nativeHandle() {
    return allocation.nativeHandle();
  }

  /**
   * Refuses further use, and gives the memory back to its pool for when the commands that use it
   * have run, on whichever streams. It does not wait for them, unless the memory is wrapped.
   * Closing again, or closing a slice or a {@link Model#value}, does nothing.
   */
  @Override
  public final void close() {
    if (whole == null) {
      try {
        allocation.close();
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }

  @Override
  public final String toString() {
    return "buffer "
        + name()
        + (whole == null ? "" : "[" + start + ", " + (start + length) + ")")
        + " ("
        + length
        + " "
        + type
        + ")";
  }

  final Region region() {
    Region made = region;
    if (made == null) {
      made = new Region(allocation.memory, allocation.offset + byteOffset(), bytes(), name());
      region = made;
    }
    return made;
  }

  final long sliceStart(long offset, long count) {
    if (offset < 0 || count < 0 || count > length - offset) {
      throw new IndexOutOfBoundsException(
          "cannot take %s elements from offset %s of %s".formatted(count, offset, this));
    }
    return start + offset;
  }

  final boolean contains(Buffer other) {
    return allocation == other.allocation
        && start <= other.start
        && other.start + other.length <= start + length;
  }

  /**
   * Wrapped memory can alias another buffer, so addresses decide where there are any. A closed
   * buffer's memory may be another's by now, and its fault is that it is closed.
   */
  final boolean overlaps(Buffer other) {
    if (allocation.isClosed() || other.allocation.isClosed()) {
      return false;
    }
    long distance = other.region().offset() - region().offset();
    if (!allocation.memory.equals(other.allocation.memory)) {
      var mine = allocation.memory.address();
      var theirs = other.allocation.memory.address();
      if (mine.isEmpty() || theirs.isEmpty()) {
        return false;
      }
      distance += theirs.getAsLong() - mine.getAsLong();
    }
    return distance < bytes() && -distance < other.bytes();
  }
}
