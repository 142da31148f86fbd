package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The sum of tensors of one type and shape, taken in doubles and rounded to that type once. */
public record SumStorage(List<StoredTensor> terms) implements Storage {
  /** It, as a tensor. */
  public StoredTensor tensor() {
    return StoredTensor.packed(terms.getFirst().type(), terms.getFirst().shape(), this);
  }

  @Override
  public long size() {
    return terms.getFirst().length() * terms.getFirst().type().bytes();
  }

  @Override
  public Reader open() {
    DataType type = terms.getFirst().type();
    int half = type.isComplex() ? type.bytes() / 2 : type.bytes();
    return new DerivedStorage(terms, size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long at = 0; at < into.byteSize(); at += type.bytes()) {
          long place = (offset + at) / type.bytes();
          long whole = 0;
          double real = 0;
          double imaginary = 0;
          for (int term = 0; term < terms.size(); term++) {
            ElementBlock block = blockAt(term, place);
            int i = within(term, place);
            whole += type.isIntegral() ? block.integer(i) : 0;
            real += block.real(i);
            imaginary += block.imaginary(i);
          }
          put(
              into,
              at,
              half,
              type.isIntegral() && type != DataType.BOOL ? whole : Floats.bitsOf(type, real));
          if (type.isComplex()) {
            put(into, at + half, half, Floats.bitsOf(type, imaginary));
          }
        }
      }
    };
  }

  private static void put(MemorySegment into, long at, int bytes, long bits) {
    for (int i = 0; i < bytes; i++) {
      into.set(JAVA_BYTE, at + i, (byte) (bits >>> (Byte.SIZE * i)));
    }
  }
}
