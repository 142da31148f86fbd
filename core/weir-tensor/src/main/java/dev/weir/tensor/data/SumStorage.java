package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A lazy sum of tensors of one type and shape. Floating-point elements are added as doubles, and
 * rounded to their type once.
 *
 * @param factor multiplies a floating-point sum before it is rounded
 */
public record SumStorage(List<StoredTensor> addends, double factor) implements Storage {
  /** Creates a plain sum. */
  public SumStorage(List<StoredTensor> addends) {
    this(addends, 1);
  }

  /** The sum, as a tensor. */
  public StoredTensor tensor() {
    return StoredTensor.packed(addends.getFirst().type(), addends.getFirst().shape(), this);
  }

  @Override
  public long size() {
    return addends.getFirst().length() * addends.getFirst().type().bytes();
  }

  @Override
  public Reader open() {
    DataType type = addends.getFirst().type();
    int componentBytes = type.isComplex() ? type.bytes() / 2 : type.bytes();
    return new DerivedStorageReader(addends, size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long at = 0; at < into.byteSize(); at += type.bytes()) {
          long flatIndex = (offset + at) / type.bytes();
          long integer = 0;
          double real = 0;
          double imaginary = 0;
          for (int addend = 0; addend < addends.size(); addend++) {
            ElementBlock block = blockAt(addend, flatIndex);
            int i = indexInBlock(addend, flatIndex);
            integer += type.isIntegral() ? block.integer(i) : 0;
            real += block.real(i);
            imaginary += block.imaginary(i);
          }
          put(
              into,
              at,
              componentBytes,
              type.isIntegral() && type != DataType.BOOL
                  ? integer
                  : Floats.bitsOf(type, factor * real));
          if (type.isComplex()) {
            put(into, at + componentBytes, componentBytes, Floats.bitsOf(type, factor * imaginary));
          }
        }
      }
    };
  }
}
