package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/**
 * A lazy element-wise reduction, such as the maximum, of real tensors of one type and shape.
 *
 * @param ofFloats combines floating-point elements, whose result is rounded to their type once
 * @param ofIntegers combines the elements of an integral type
 */
public record ReducedStorage(
    List<StoredTensor> operands, DoubleBinaryOperator ofFloats, LongBinaryOperator ofIntegers)
    implements Storage {
  /** The result, as a tensor. */
  public StoredTensor tensor() {
    return StoredTensor.packed(operands.getFirst().type(), operands.getFirst().shape(), this);
  }

  @Override
  public long size() {
    return operands.getFirst().length() * operands.getFirst().type().bytes();
  }

  @Override
  public Reader open() {
    DataType type = operands.getFirst().type();
    return new DerivedStorageReader(operands, size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long at = 0; at < into.byteSize(); at += type.bytes()) {
          long flatIndex = (offset + at) / type.bytes();
          long integer = 0;
          double real = 0;
          for (int operand = 0; operand < operands.size(); operand++) {
            ElementBlock block = blockAt(operand, flatIndex);
            int i = indexInBlock(operand, flatIndex);
            if (type.isIntegral()) {
              long next = block.integer(i);
              integer = operand == 0 ? next : ofIntegers.applyAsLong(integer, next);
            } else {
              real = operand == 0 ? block.real(i) : ofFloats.applyAsDouble(real, block.real(i));
            }
          }
          put(into, at, type.bytes(), type.isIntegral() ? integer : Floats.bitsOf(type, real));
        }
      }
    };
  }
}
