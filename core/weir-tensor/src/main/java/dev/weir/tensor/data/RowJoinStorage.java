package dev.weir.tensor.data;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * A lazy concatenation that may also reorder rows. Each part is taken as an array of {@code outer}
 * by its rows by {@code inner} elements, whatever its shape, so the rows may lie within a flattened
 * axis.
 */
public final class RowJoinStorage implements Storage {
  private final List<StoredTensor> parts;
  private final long outer;
  private final long inner;
  private final int[] order;

  /** The number of rows before each part, and then that of all rows. */
  private final int[] firstRows;

  /**
   * Joins parts of one type, each of which has at least one row. It keeps the array.
   *
   * @param order for each row of the result, its index among the rows of all the parts
   */
  public RowJoinStorage(List<StoredTensor> parts, long outer, int[] order) {
    this.parts = List.copyOf(parts);
    this.outer = outer;
    this.order = order;
    inner = parts.stream().mapToLong(StoredTensor::length).sum() / outer / order.length;
    firstRows = new int[parts.size() + 1];
    for (int part = 0; part < parts.size(); part++) {
      firstRows[part + 1] = firstRows[part] + (int) (parts.get(part).length() / outer / inner);
    }
  }

  /** The joined tensor, in a shape of as many elements. */
  public StoredTensor tensor(List<Long> shape) {
    return StoredTensor.packed(parts.getFirst().type(), shape, this);
  }

  @Override
  public long size() {
    return outer * order.length * inner * parts.getFirst().type().bytes();
  }

  @Override
  public Reader open() {
    int width = parts.getFirst().type().bytes();
    return new DerivedStorageReader(parts, size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long done = 0; done < into.byteSize(); ) {
          long element = (offset + done) / width;
          long inRow = element % inner;
          int row = order[(int) (element / inner % order.length)];
          int found = Arrays.binarySearch(firstRows, row);
          int part = found >= 0 ? found : -found - 2;
          long rowsBefore =
              element / inner / order.length * (firstRows[part + 1] - firstRows[part]);
          long flatIndex = (rowsBefore + row - firstRows[part]) * inner + inRow;
          ElementBlock block = blockAt(part, flatIndex);
          int first = indexInBlock(part, flatIndex);
          long bytes =
              Math.min(
                  into.byteSize() - done, Math.min(inner - inRow, block.length - first) * width);
          MemorySegment.copy(block.bytes, (long) first * width, into, done, bytes);
          done += bytes;
        }
      }
    };
  }
}
