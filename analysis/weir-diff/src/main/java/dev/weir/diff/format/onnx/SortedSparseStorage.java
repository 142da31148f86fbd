package dev.weir.diff.format.onnx;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Encoding;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The dense bytes of a sparse tensor. ONNX requires its indices to ascend, so one pass fills them.
 *
 * @param indices for each value, either its flat index or a row of coordinates
 */
record SortedSparseStorage(StoredTensor values, StoredTensor indices, List<Long> shape)
    implements Storage {
  /** Otherwise a tiny file could claim a tensor that takes years to read. */
  private static final long MAX_ZEROS = 1L << 30;

  /** Checks the indices, and returns the dense tensor. */
  StoredTensor tensor() throws IOException {
    long count = values.length();
    if (!indices.type().isIntegral()
        || !(indices.shape().equals(List.of(count))
            || indices.shape().equals(List.of(count, (long) shape.size())))) {
      throw new IllegalArgumentException(
          "has %s values, which its indices of %s do not fit".formatted(count, indices));
    }
    if (Shapes.length(shape) - count > MAX_ZEROS) {
      throw new IllegalArgumentException(
          "%s is expanded from %s elements, and the most that Weir adds is %s"
              .formatted(shape, count, MAX_ZEROS));
    }
    try (var entries = new Entries()) {
      do {
        entries.advance();
      } while (entries.flatIndex != Long.MAX_VALUE);
    }
    StoredTensor dense = StoredTensor.packed(values.type(), shape, this);
    Encoding encoding = values.encoding();
    return encoding == null ? dense : dense.withEncoding(encoding);
  }

  @Override
  public long size() {
    return Shapes.length(shape) * values.type().bytes();
  }

  @Override
  public boolean isSeekable() {
    return false;
  }

  @Override
  public Reader open() throws IOException {
    return new Entries();
  }

  /** Visits the stored values in order. */
  private final class Entries implements Reader {
    private final Spool spool = new Spool();
    private final long length = Shapes.length(shape);
    private final Cursor value = new Cursor(values);
    private final Cursor index = new Cursor(indices);

    /** That of the current value; -1 before the first, and the largest long after the last. */
    private long flatIndex = -1;

    Entries() throws IOException {}

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      int width = values.type().bytes();
      into.fill((byte) 0);
      for (; flatIndex < (offset + into.byteSize()) / width; advance()) {
        long at = flatIndex * width - offset;
        if (at >= 0) {
          MemorySegment.copy(value.block.bytes, (long) value.position * width, into, at, width);
        }
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size());
    }

    @Override
    public void close() throws IOException {
      try (value.reader;
          index.reader) {
        spool.close();
      }
    }

    private void advance() throws IOException {
      if (!value.advance()) {
        flatIndex = Long.MAX_VALUE;
        return;
      }
      long next = 0;
      for (long size : indices.shape().size() == 1 ? List.of(length) : shape) {
        var _ = index.advance();
        long coordinate = index.block.integer(index.position);
        if (coordinate < 0 || coordinate >= size) {
          throw new IllegalArgumentException(
              "has the index %s, which is outside its shape %s".formatted(coordinate, shape));
        }
        next = next * size + coordinate;
      }
      if (next <= flatIndex) {
        throw new IllegalArgumentException("has indices that do not ascend, as ONNX requires");
      }
      flatIndex = next;
    }
  }

  /** Visits a tensor's elements one at a time. */
  private static final class Cursor {
    final TensorReader reader;
    final ElementBlock block;
    int position;

    Cursor(StoredTensor tensor) throws IOException {
      reader = new TensorReader(tensor, 0, tensor.length());
      block = reader.block;
    }

    boolean advance() throws IOException {
      if (++position < block.length) {
        return true;
      }
      position = 0;
      return reader.advance();
    }
  }
}
