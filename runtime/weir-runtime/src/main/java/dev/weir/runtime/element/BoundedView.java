package dev.weir.runtime.element;

import dev.weir.runtime.View;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Halves;
import dev.weir.trace.Fault;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/**
 * A {@link View} of a memory segment that checks each access, and names the buffer in its errors.
 */
public final class BoundedView implements View {
  /** An exception for a kernel's misuse of an argument, with what the trace reports about it. */
  public interface Violation {
    /** The kind of fault. */
    Fault fault();

    /** The buffer behind the view. */
    @Nullable String buffer();
  }

  private final MemorySegment segment;
  private final DataType type;
  private final ElementCarrier carrier;
  private final long length;
  private final boolean writable;
  private final @Nullable String argument;
  private final @Nullable String buffer;
  private final @Nullable SegmentScope scope;
  private boolean expired;

  /** What {@link #segment} returns. Threads that race to create it create equal ones. */
  private @Nullable MemorySegment scoped;

  /**
   * Creates a view.
   *
   * @param argument the name of the kernel's parameter, or null outside a kernel
   * @param buffer the buffer's name, or null for a group's local memory
   * @param scope ends the segments that the program takes, or null if the memory ends with the view
   */
  public BoundedView(
      MemorySegment segment,
      DataType type,
      boolean writable,
      @Nullable String argument,
      @Nullable String buffer,
      @Nullable SegmentScope scope) {
    this.scope = scope;
    this.segment = writable ? segment : segment.asReadOnly();
    this.type = type;
    this.writable = writable;
    this.argument = argument;
    this.buffer = buffer;
    carrier = ElementCarrier.of(type);
    length = segment.byteSize() / type.bytes();
  }

  /** Rejects further use. Call this when the code that received the view has returned. */
  public void expire() {
    expired = true;
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public MemorySegment segment() {
    requireCurrent();
    MemorySegment known = scoped;
    if (known == null) {
      known = scope == null ? segment : scope.bind(segment);
      scoped = known;
    }
    return known;
  }

  @Override
  public byte getByte(long index) {
    return segment.getAtIndex(ValueLayout.JAVA_BYTE, checkIndex(index, ElementCarrier.BYTE));
  }

  @Override
  public void setByte(long index, byte value) {
    segment.setAtIndex(ValueLayout.JAVA_BYTE, checkWrite(index, ElementCarrier.BYTE), value);
  }

  @Override
  public short getShort(long index) {
    return segment.getAtIndex(ValueLayout.JAVA_SHORT, checkIndex(index, ElementCarrier.SHORT));
  }

  @Override
  public void setShort(long index, short value) {
    segment.setAtIndex(ValueLayout.JAVA_SHORT, checkWrite(index, ElementCarrier.SHORT), value);
  }

  @Override
  public int getInt(long index) {
    return segment.getAtIndex(ValueLayout.JAVA_INT, checkIndex(index, ElementCarrier.INT));
  }

  @Override
  public void setInt(long index, int value) {
    segment.setAtIndex(ValueLayout.JAVA_INT, checkWrite(index, ElementCarrier.INT), value);
  }

  @Override
  public long getLong(long index) {
    return segment.getAtIndex(ValueLayout.JAVA_LONG, checkIndex(index, ElementCarrier.LONG));
  }

  @Override
  public void setLong(long index, long value) {
    segment.setAtIndex(ValueLayout.JAVA_LONG, checkWrite(index, ElementCarrier.LONG), value);
  }

  @Override
  public float getFloat(long index) {
    if (carrier != ElementCarrier.FLOAT && Halves.isHalf(type)) {
      return Halves.toFloat(type, getShort(index));
    }
    return segment.getAtIndex(ValueLayout.JAVA_FLOAT, checkIndex(index, ElementCarrier.FLOAT));
  }

  @Override
  public void setFloat(long index, float value) {
    if (carrier != ElementCarrier.FLOAT && Halves.isHalf(type)) {
      setShort(index, Halves.fromFloat(type, value));
      return;
    }
    segment.setAtIndex(ValueLayout.JAVA_FLOAT, checkWrite(index, ElementCarrier.FLOAT), value);
  }

  @Override
  public double getDouble(long index) {
    return segment.getAtIndex(ValueLayout.JAVA_DOUBLE, checkIndex(index, ElementCarrier.DOUBLE));
  }

  @Override
  public void setDouble(long index, double value) {
    segment.setAtIndex(ValueLayout.JAVA_DOUBLE, checkWrite(index, ElementCarrier.DOUBLE), value);
  }

  private long checkIndex(long index, ElementCarrier wanted) {
    if (wanted != carrier || expired || index < 0 || index >= length) {
      refuse(index, wanted);
    }
    return index;
  }

  private long checkWrite(long index, ElementCarrier wanted) {
    if (!writable) {
      throw new ReadOnly(
          "index " + index + " of " + subject() + " is written, but that is read-only", buffer);
    }
    return checkIndex(index, wanted);
  }

  private void refuse(long index, ElementCarrier wanted) {
    requireCurrent();
    wanted.require(type, subject());
    throw new OutOfBounds(
        "index " + index + " is outside " + subject() + ", which has " + length + " elements",
        buffer);
  }

  private void requireCurrent() {
    if (expired) {
      throw new IllegalStateException(
          "a view of " + subject() + " is used after the call that it was handed to");
    }
  }

  private String subject() {
    if (buffer == null) {
      return "local memory";
    }
    return argument == null
        ? "buffer " + buffer
        : "argument `" + argument + "` (buffer " + buffer + ")";
  }

  private static final class OutOfBounds extends IndexOutOfBoundsException implements Violation {
    private static final long serialVersionUID = 1;
    private final @Nullable String buffer;

    OutOfBounds(String message, @Nullable String buffer) {
      super(message);
      this.buffer = buffer;
    }

    @Override
    public Fault fault() {
      return Fault.OUT_OF_BOUNDS;
    }

    @Override
    public @Nullable String buffer() {
      return buffer;
    }
  }

  private static final class ReadOnly extends UnsupportedOperationException implements Violation {
    private static final long serialVersionUID = 1;
    private final @Nullable String buffer;

    ReadOnly(String message, @Nullable String buffer) {
      super(message);
      this.buffer = buffer;
    }

    @Override
    public Fault fault() {
      return Fault.READ_ONLY_WRITE;
    }

    @Override
    public @Nullable String buffer() {
      return buffer;
    }
  }
}
