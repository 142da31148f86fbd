package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.element.BoundedView;
import dev.weir.runtime.element.ElementCarrier;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Memory that both the host and the device reach, through which data goes to and from a device.
 *
 * <p>The host's reads and writes happen at once and wait for no stream. Each is traced as one
 * access to this buffer's whole range, so touch a {@link #slice} where only a part is meant.
 */
public final class HostBuffer extends Buffer {
  HostBuffer(
      Allocation allocation, DataType type, long start, long length, @Nullable Buffer parent) {
    super(allocation, type, start, length, parent);
  }

  @Override
  public HostBuffer slice(long offset, long length) {
    return new HostBuffer(allocation, type(), sliceStart(offset, length), length, this);
  }

  /** Hands a read-only view to an action, which must not call the device or its streams. */
  public void read(Consumer<? super View> action) {
    view(false, action);
  }

  /** Hands a writable view to an action, which must not call the device or its streams. */
  public void write(Consumer<? super View> action) {
    view(true, action);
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

  private void view(boolean write, Consumer<? super View> action) {
    var _ =
        touch(
            write,
            bytes -> {
              var view = new BoundedView(bytes, type(), write, null, name());
              try {
                if (Enclosure.current() == null) {
                  Enclosure.HOST_VIEW.run(() -> action.accept(view));
                } else {
                  action.accept(view);
                }
              } finally {
                view.expire();
              }
              return view;
            });
  }

  private void copyFrom(MemorySegment values, int count, ElementCarrier carrier) {
    carrier.require(type(), "buffer " + name());
    if (count != length()) {
      throw new IllegalArgumentException(
          "cannot copy %s values into %s; slice it to that length".formatted(count, this));
    }
    var _ = touch(true, bytes -> bytes.copyFrom(values));
  }

  private <T> T copyOut(ElementCarrier carrier, Function<MemorySegment, T> toArray) {
    carrier.require(type(), "buffer " + name());
    return touch(false, toArray);
  }

  private <T> T touch(boolean write, Function<MemorySegment, T> access) {
    var made = new Use(this, write);
    Enclosure inside = Enclosure.current();
    List<Use> declared = inside == null ? null : inside.declared();
    if (inside == null || declared == null) {
      return allocation.touchFromHost(made, () -> access.apply(segment()));
    }
    if (declared.stream()
        .noneMatch(use -> use.buffer().contains(this) && (use.writes() || !write))) {
      // The command has its place in the trace already, so an access can no longer be added to it.
      throw new IllegalStateException(
          "%s %s host buffer %s, which it does not declare; pass the buffer to a kernel as an argument, and to a callback as buffer.%s()"
              .formatted(
                  inside.what(),
                  write ? "writes" : "reads",
                  name(),
                  write ? "writing" : "reading"));
    }
    T result = access.apply(segment());
    inside.afterAccess().accept(made);
    return result;
  }

  private MemorySegment segment() {
    return ((HostMemory) allocation.memory).segment().asSlice(region().offset(), bytes());
  }
}
