package dev.weir.runtime;

import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.device.HostAccessDispatcher;
import dev.weir.runtime.element.ElementCarrier;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Pinned memory that both the host and the device can access, through which data goes to and from a
 * device. {@link Buffer} describes its owner, its threads and its close.
 *
 * <p>The host's reads and writes happen at once, and do not wait for any stream. Each is traced as
 * one access to this buffer's whole range, so use a {@link #slice} to access only a part.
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

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(float[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.FLOAT);
  }

  /** Writes all its elements from an array of the same length. */
  public void copyFrom(double[] values) {
    copyFrom(MemorySegment.ofArray(values), values.length, ElementCarrier.DOUBLE);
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

  /** Reads all its elements, of type float32. */
  public float[] toFloatArray() {
    return copyOut(ElementCarrier.FLOAT, bytes -> bytes.toArray(ValueLayout.JAVA_FLOAT));
  }

  /** Reads all its elements, of type float64. */
  public double[] toDoubleArray() {
    return copyOut(ElementCarrier.DOUBLE, bytes -> bytes.toArray(ValueLayout.JAVA_DOUBLE));
  }

  private void copyFrom(MemorySegment values, int count, ElementCarrier carrier) {
    carrier.require(type(), "buffer " + name());
    if (count != length()) {
      throw new IllegalArgumentException(
          "cannot copy %s values into %s; slice it to that length".formatted(count, this));
    }
    var _ = hostAccesses.access(range().write(), bytes -> bytes.copyFrom(values));
  }

  private <T> T copyOut(ElementCarrier carrier, Function<MemorySegment, T> toArray) {
    carrier.require(type(), "buffer " + name());
    return hostAccesses.access(range().read(), toArray);
  }
}
