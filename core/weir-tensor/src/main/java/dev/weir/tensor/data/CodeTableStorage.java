package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;

/**
 * Little-endian elements that are looked up on demand from the codes in a uint8 tensor.
 *
 * @param codesPerByte a power of two
 * @param table the bits of the element that each code stands for
 * @param elementBytes 1 or 4
 * @param length how many elements there are; the last byte may be partly used
 */
@SuppressWarnings("ArrayRecordComponent") // Storages are never compared.
record CodeTableStorage(
    StoredTensor bytes, int codesPerByte, int[] table, int elementBytes, long length)
    implements Storage {
  private static final ValueLayout.OfInt INT =
      JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  @Override
  public long size() {
    return length * elementBytes;
  }

  @Override
  public boolean isSeekable() {
    return bytes.isSeekable();
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public Reader open() {
    int shift = Integer.numberOfTrailingZeros(codesPerByte);
    int codeBits = Byte.SIZE / codesPerByte;
    return new DerivedStorageReader(List.of(bytes), size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        long index = offset / elementBytes;
        for (long at = 0; at < into.byteSize(); at += elementBytes, index++) {
          long byteIndex = index >> shift;
          int packed = blockAt(0, byteIndex).bytes.get(JAVA_BYTE, indexInBlock(0, byteIndex));
          int position = (int) index & (codesPerByte - 1);
          int element = table[(packed >> (position * codeBits)) & (table.length - 1)];
          if (elementBytes == 1) {
            into.set(JAVA_BYTE, at, (byte) element);
          } else {
            into.set(INT, at, element);
          }
        }
      }
    };
  }
}
