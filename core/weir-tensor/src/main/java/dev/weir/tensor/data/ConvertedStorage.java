package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A tensor's elements in another floating-point type, converted as they are read. */
record ConvertedStorage(StoredTensor source, DataType type) implements Storage {
  /** The converted tensor. */
  static StoredTensor tensor(StoredTensor source, DataType type) {
    if (!Floats.isFloat(source.type()) || !Floats.isFloat(type)) {
      throw new IllegalArgumentException(
          "cannot convert a tensor of %s to %s; both must be floating-point types"
              .formatted(source.type(), type));
    }
    return StoredTensor.inNativeOrder(type, source.shape(), new ConvertedStorage(source, type));
  }

  @Override
  public long size() {
    return source.length() * type.bytes();
  }

  @Override
  public boolean isSeekable() {
    return source.isSeekable();
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public boolean isConfined() {
    return source.storage.isConfined();
  }

  @Override
  public Reader open() {
    return new DerivedStorageReader(List.of(source), size()) {
      private final short[] halves = new short[ElementBlock.CAPACITY];

      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long done = 0; done < into.byteSize(); ) {
          long flatIndex = (offset + done) / type.bytes();
          ElementBlock block = blockAt(0, flatIndex);
          int first = indexInBlock(0, flatIndex);
          long bytes =
              Math.min(into.byteSize() - done, (long) (block.length - first) * type.bytes());
          convert(block, first, into.asSlice(done, bytes), halves);
          done += bytes;
        }
      }
    };
  }

  /** Fills a segment from a block. The common conversions are loops that the JIT vectorizes. */
  private void convert(ElementBlock block, int first, MemorySegment into, short[] halves) {
    int count = (int) (into.byteSize() / type.bytes());
    boolean fromFloats = block.floats.length > 0;
    if (fromFloats && type == DataType.FLOAT32) {
      MemorySegment.copy(block.floats, first, into, JAVA_FLOAT_UNALIGNED, 0, count);
    } else if (fromFloats && Halves.isHalf(type)) {
      Halves.narrow(type, block.floats, first, halves, count);
      MemorySegment.copy(halves, 0, into, JAVA_SHORT_UNALIGNED, 0, count);
    } else {
      for (int i = 0; i < count; i++) {
        store(block.real(first + i), into, i);
      }
    }
  }

  private void store(double value, MemorySegment into, int index) {
    switch (type) {
      case FLOAT64 -> into.setAtIndex(JAVA_DOUBLE_UNALIGNED, index, value);
      case FLOAT32 -> into.setAtIndex(JAVA_FLOAT_UNALIGNED, index, (float) value);
      case FLOAT16, BFLOAT16 ->
          into.setAtIndex(JAVA_SHORT_UNALIGNED, index, Halves.fromDouble(type, value));
      default -> into.set(JAVA_BYTE, index, Float8.encode(type, value));
    }
  }
}
