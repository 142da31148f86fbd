package dev.weir.diff.format.onnx;

import dev.weir.tensor.data.Encoding;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.SparseEntries;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.List;

/** Puts the values of one file's SparseTensorProtos in their places. */
final class SparseValues {
  /** Otherwise a tiny file could claim tensors that take years to read. */
  private static final long MAX_ZEROS = 1L << 32;

  private long zerosLeft = MAX_ZEROS;

  /**
   * The dense tensor.
   *
   * @param indices for each value, either its flat index or a row of coordinates
   */
  StoredTensor dense(StoredTensor values, StoredTensor indices, List<Long> shape)
      throws IOException {
    long count = values.length();
    boolean flat = indices.shape().equals(List.of(count));
    if (!indices.type().isIntegral()
        || !(flat || indices.shape().equals(List.of(count, (long) shape.size())))) {
      throw new IllegalArgumentException(
          "has %s values, which its indices of %s do not fit".formatted(count, indices));
    }
    zerosLeft -= Shapes.length(shape) - count;
    if (zerosLeft < 0) {
      throw new IllegalArgumentException(
          "%s is expanded from %s elements, and the most that Weir adds in one file is %s"
              .formatted(shape, count, MAX_ZEROS));
    }
    var entries = new SparseEntries(shape, shape.size(), values);
    setPositions(entries, indices, flat ? List.of(Shapes.length(shape)) : shape);
    entries.coalesce();
    if (entries.count() != count) {
      throw new IllegalArgumentException("has two values at one index");
    }
    Encoding encoding = values.encoding();
    return encoding == null ? entries.dense() : entries.dense().withEncoding(encoding);
  }

  private static void setPositions(SparseEntries entries, StoredTensor indices, List<Long> sizes)
      throws IOException {
    try (var reader = new TensorReader(indices, 0, indices.length())) {
      for (long at = 0; reader.advance(); ) {
        for (int i = 0; i < reader.block.length; i++, at++) {
          long index = reader.block.integer(i);
          long size = sizes.get((int) (at % sizes.size()));
          if (index < 0 || index >= size) {
            throw new IllegalArgumentException(
                "has the index %s, where there are %s places".formatted(index, size));
          }
          long entry = at / sizes.size();
          entries.setPosition(entry, entries.position(entry) * size + index);
        }
      }
    }
  }
}
