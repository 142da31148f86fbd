package dev.weir.runtime;

import dev.weir.runtime.spi.Region;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;

/**
 * Off-heap elements of one type, or a slice of them. A new buffer's contents are not defined.
 *
 * <p>Any thread may use it. Its device closes it if nobody has by then.
 */
public abstract sealed class Buffer implements AutoCloseable permits DeviceBuffer, HostBuffer {
  final Allocation allocation;
  final Region region;
  private final DataType type;
  private final long start;
  private final long length;
  private final boolean owner;

  Buffer(Allocation allocation, DataType type, long start, long length, boolean owner) {
    this.allocation = allocation;
    this.type = type;
    this.start = start;
    this.length = length;
    this.owner = owner;
    region =
        new Region(allocation.memory, start * type.bytes(), length * type.bytes(), allocation.id);
  }

  /** What findings call it: its name, with {@code #2} and so on where that was used before. */
  public final String name() {
    return allocation.id;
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
    return region.bytes();
  }

  /** Where it starts in the allocation that {@link #nativeHandle} names. */
  public final long byteOffset() {
    return region.offset();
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
   * What the vendor's API calls the whole allocation; on the CPU, its bytes. What is done through
   * it is checked only inside a {@link Stream#call} that declares it.
   */
  public final MemorySegment nativeHandle() {
    return allocation.nativeHandle();
  }

  /**
   * Refuses further use, and releases the memory once the commands that use it have run. It does
   * not wait for them, unless the memory is wrapped. Closing again, or closing a slice, does
   * nothing.
   */
  @Override
  public final void close() {
    if (owner) {
      allocation.close();
    }
  }

  @Override
  public final String toString() {
    return "buffer "
        + name()
        + (owner ? "" : "[" + start + ", " + (start + length) + ")")
        + " ("
        + length
        + " "
        + type
        + ")";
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

  /** Wrapped memory can alias another buffer, so addresses decide where there are any. */
  final boolean overlaps(Buffer other) {
    long distance = other.byteOffset() - byteOffset();
    if (allocation != other.allocation) {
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
