package dev.weir.runtime;

import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.device.HostAccessDispatcher;
import dev.weir.runtime.element.ElementCarrier;
import dev.weir.runtime.element.TensorChecks;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Halves;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.SnapshotStorage;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Pinned memory that both the host and the device can access, through which data goes to and from a
 * device. {@link Buffer} describes its owner, its threads and its close.
 *
 * <p>The host's reads and writes happen at once, and do not wait for any stream. Each is traced as
 * one access to this buffer's whole range, so use a {@link #slice} to access only a part.
 *
 * <p>The sanitizer checks the host's accesses against commands, but not against each other. Threads
 * that share a host buffer need a lock of their own, from the first write to the last read.
 */
public final class HostBuffer extends Buffer {
  private final HostAccessDispatcher hostAccesses;

  HostBuffer(
      BufferDispatcher buffers,
      HostAccessDispatcher hostAccesses,
      BufferAllocation allocation,
      DataType type,
      long length) {
    super(buffers, allocation, type, length);
    this.hostAccesses = hostAccesses;
  }

  private HostBuffer(HostBuffer parent, long offset, long length) {
    super(parent, offset, length);
    hostAccesses = parent.hostAccesses;
  }

  private HostBuffer(HostBuffer parent, DataType type) {
    super(parent, type);
    hostAccesses = parent.hostAccesses;
  }

  @Override
  public HostBuffer as(DataType type) {
    return new HostBuffer(this, type);
  }

  @Override
  public HostBuffer slice(long offset, long length) {
    return new HostBuffer(this, offset, length);
  }

  /** Passes a read-only view to an action, which must not call the device or its streams. */
  public void read(Consumer<? super View> action) {
    hostAccesses.view(range().partialRead(), action);
  }

  /** Passes a writable view to an action, which must not call the device or its streams. */
  public void write(Consumer<? super View> action) {
    hostAccesses.view(range().write(), action);
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(byte[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.BYTE);
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(short[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.SHORT);
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(int[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.INT);
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(long[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.LONG);
  }

  /**
   * Writes all its elements from an array of the same length. For float16 and bfloat16, each value
   * is rounded as by {@link Tensor#to}.
   */
  public void copyFrom(float[] values) {
    if (Halves.isHalf(type())) {
      requireLength(values.length);
      copyFrom(Tensor.of(values).to(type()));
    } else {
      copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.FLOAT);
    }
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(double[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.DOUBLE);
  }

  /**
   * Writes all its elements from a tensor of the same type and length, in row-major order. It
   * blocks while the tensor's file is read, straight into this buffer.
   *
   * @throws IllegalArgumentException if the type or the length differs; {@link Tensor#to} converts
   * @throws java.io.UncheckedIOException if the file cannot be read. Part of this buffer may have
   *     been written by then
   */
  public void copyFrom(Tensor tensor) {
    TensorChecks.requireFit(tensor, type(), length(), this);
    hostAccesses.transfer(range().write(), tensor::copyTo);
  }

  /**
   * Writes all its bytes from memory of the same size. They must be in the machine's byte order.
   *
   * @throws IllegalArgumentException if the size differs
   */
  public void copyFrom(MemorySegment source) {
    requireBytes(source, "from");
    hostAccesses.transfer(range().write(), bytes -> bytes.copyFrom(source));
  }

  /**
   * Writes all its bytes from the remaining bytes of a {@link ByteBuffer}, and moves the position
   * to the limit. The bytes are copied as they are, whatever {@link ByteBuffer#order()} says.
   *
   * @throws IllegalArgumentException unless exactly {@link #bytes} bytes remain
   */
  public void copyFrom(ByteBuffer source) {
    copyFrom(MemorySegment.ofBuffer(source));
    source.position(source.limit());
  }

  /**
   * Reads all its bytes into memory of the same size, in the machine's byte order.
   *
   * @throws IllegalArgumentException if the size differs, or the memory is read-only
   */
  public void copyTo(MemorySegment destination) {
    requireBytes(destination, "to");
    if (destination.isReadOnly()) {
      throw new IllegalArgumentException("cannot copy " + this + " to memory that is read-only");
    }
    hostAccesses.transfer(range().read(), destination::copyFrom);
  }

  /**
   * Reads all its bytes into the remaining bytes of a {@link ByteBuffer}, and moves the position to
   * the limit. The bytes are copied as they are, whatever {@link ByteBuffer#order()} says.
   *
   * @throws IllegalArgumentException unless exactly {@link #bytes} writable bytes remain
   */
  public void copyTo(ByteBuffer destination) {
    copyTo(MemorySegment.ofBuffer(destination));
    destination.position(destination.limit());
  }

  /**
   * Reads all its elements into a new tensor, which stays valid after this buffer is written or
   * closed. Unless it is tiny, the copy is off the heap, and does not count against {@code -Xmx}.
   * The garbage collector releases it.
   *
   * @param shape the tensor's shape, in row-major order; with none, the tensor is a vector
   * @throws IllegalArgumentException if the shape has another number of elements
   */
  public Tensor toTensor(long... shape) {
    return SnapshotStorage.tensor(type(), Shapes.resolve(length(), shape), this::copyTo);
  }

  /** Reads all its elements, of type int8 or uint8. */
  public byte[] toByteArray() {
    return copyOut(ElementCarrier.BYTE, bytes -> bytes.toArray(ValueLayout.JAVA_BYTE));
  }

  /** Reads all its elements, of type int16 or uint16, or the bits of a float16 or bfloat16. */
  public short[] toShortArray() {
    return copyOut(ElementCarrier.SHORT, bytes -> bytes.toArray(ValueLayout.JAVA_SHORT));
  }

  /** Reads all its elements, of type int32 or uint32. */
  public int[] toIntArray() {
    return copyOut(ElementCarrier.INT, bytes -> bytes.toArray(ValueLayout.JAVA_INT));
  }

  /** Reads all its elements, of type int64 or uint64. */
  public long[] toLongArray() {
    return copyOut(ElementCarrier.LONG, bytes -> bytes.toArray(ValueLayout.JAVA_LONG));
  }

  /** Reads all its elements, of type float32, float16 or bfloat16. */
  public float[] toFloatArray() {
    if (Halves.isHalf(type())) {
      float[] values = new float[Math.toIntExact(length())];
      hostAccesses.transfer(
          range().read(),
          bytes ->
              Tensor.of(type(), bytes).to(DataType.FLOAT32).copyTo(MemorySegment.ofArray(values)));
      return values;
    }
    return copyOut(ElementCarrier.FLOAT, bytes -> bytes.toArray(ValueLayout.JAVA_FLOAT));
  }

  /** Reads all its elements, of type float64. */
  public double[] toDoubleArray() {
    return copyOut(ElementCarrier.DOUBLE, bytes -> bytes.toArray(ValueLayout.JAVA_DOUBLE));
  }

  private void copyFrom(MemorySegment values, int count, ElementCarrier carrier) {
    carrier.require(type(), "buffer " + name());
    requireLength(count);
    var _ = hostAccesses.access(range().write(), bytes -> bytes.copyFrom(values));
  }

  private void requireLength(int count) {
    if (count != length()) {
      throw new IllegalArgumentException(
          "cannot copy %s values into %s; slice it to that length".formatted(count, this));
    }
  }

  private void requireBytes(MemorySegment other, String direction) {
    if (other.byteSize() != bytes()) {
      throw new IllegalArgumentException(
          "cannot copy the %s bytes of %s %s %s bytes; slice the larger to the size of the smaller"
              .formatted(bytes(), this, direction, other.byteSize()));
    }
  }

  private <T> T copyOut(ElementCarrier carrier, Function<MemorySegment, T> toArray) {
    carrier.require(type(), "buffer " + name());
    return hostAccesses.access(range().read(), toArray);
  }
}
