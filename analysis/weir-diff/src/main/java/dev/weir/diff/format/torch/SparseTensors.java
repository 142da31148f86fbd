package dev.weir.diff.format.torch;

import static dev.weir.diff.format.torch.TorchTensors.numbers;
import static dev.weir.diff.format.torch.TorchTensors.optional;

import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.SparseEntries;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Builds tensors from the arguments of {@code _rebuild_sparse_tensor}, and checks their indices.
 */
final class SparseTensors {
  /** A tensor that stores one element in this many takes a time that its file's size bounds. */
  private static final long ORDINARY_SPARSITY = 100;

  /** The zeros of a sparser tensor are limited, since a few bytes could claim hours of work. */
  private static final long MAX_ZEROS = 1L << 30;

  private static final long MAX_ZEROS_IN_FILE = 1L << 32;

  /** Shared and expanded parts let a small file claim many indices, so all are counted. */
  private static final long BASE_ELEMENTS = 1 << 20;

  private static final long ELEMENTS_PER_BYTE = 16;

  private final TorchTensors tensors;
  private long elementsLeft;
  private long zerosLeft = MAX_ZEROS_IN_FILE;

  SparseTensors(TorchTensors tensors) {
    this.tensors = tensors;
    elementsLeft = BASE_ELEMENTS + ELEMENTS_PER_BYTE * tensors.storedBytes();
  }

  /**
   * The dense tensor, under the empty name. One with too many zeros is given as its {@code /shape},
   * and its {@code /indices} and {@code /values} in coalesced COO form.
   */
  Map<String, StoredTensor> rebuild(List<Object> arguments) throws IOException {
    String layout =
        optional(arguments, 0) instanceof PickleValue call
                && optional(call.arguments, 0) instanceof String name
            ? name
            : "";
    if (!layout.matches("torch\\.sparse_(coo|[cb]s[rc])")) {
      throw UnsupportedTensorException.ofKind("sparse, in an unknown layout");
    }
    boolean coo = layout.endsWith("coo");
    List<Object> data = PickleValue.itemsOf(optional(arguments, 1));
    List<Long> shape = numbers(optional(data, coo ? 2 : 3));
    if (shape.stream().mapToDouble(size -> size).reduce(1, (a, b) -> a * b) > 0x1p57) {
      throw new UnsupportedTensorException("is a sparse tensor of more than 2^57 elements");
    }
    long length = Shapes.length(shape);
    StoredTensor values = part(data.get(coo ? 1 : 2));
    SparseEntries entries =
        coo
            ? coordinates(shape, part(data.getFirst()), values)
            : compressed(layout, shape, part(data.getFirst()), part(data.get(1)), values);
    entries.coalesce();
    // Repeated entries do not count, so that a tensor takes the same form as its coalesced copy.
    long stored = entries.values().length();
    long zeros = length / ORDINARY_SPARSITY <= stored ? 0 : length - stored;
    if (zeros <= Math.min(MAX_ZEROS, zerosLeft)) {
      zerosLeft -= zeros;
      return Map.of("", entries.dense());
    }
    long[] sizes = shape.stream().mapToLong(size -> size).toArray();
    var parts = new LinkedHashMap<String, StoredTensor>();
    parts.put(
        "/shape",
        StoredTensor.inMemory(
            DataType.INT64, List.of((long) sizes.length), MemorySegment.ofArray(sizes)));
    parts.put("/indices", entries.indices());
    parts.put("/values", entries.values());
    return parts;
  }

  private StoredTensor part(Object value) {
    StoredTensor part = tensors.part(value);
    if (part.encoding() != null) {
      throw UnsupportedTensorException.ofKind("sparse, of the type " + part.typeName());
    }
    if (part.length() > elementsLeft) {
      throw new UnsupportedTensorException(
          "is a sparse tensor whose indices or values are repeated too often for the file's size");
    }
    elementsLeft -= part.length();
    return part;
  }

  /** Indices are [sparse axes, entries], and values are [entries, dense axes...]. */
  private static SparseEntries coordinates(
      List<Long> shape, StoredTensor indices, StoredTensor values) throws IOException {
    require(indices.shape().size() == 2 && indices.shape().getFirst() <= shape.size());
    int sparseAxes = indices.shape().getFirst().intValue();
    long count = indices.shape().getLast();
    require(values.shape().equals(join(List.of(count), shape.subList(sparseAxes, shape.size()))));
    var entries = new SparseEntries(shape, sparseAxes, values);
    try (var reader = new IndexReader(indices)) {
      for (long size : shape.subList(0, sparseAxes)) {
        for (long entry = 0; entry < entries.count(); entry++) {
          entries.setPosition(entry, entries.position(entry) * size + reader.next(0, size - 1));
        }
      }
    }
    return entries;
  }

  /**
   * A matrix is cut into lines of blocks, which are its rows or its columns. Offsets are [batch
   * axes..., lines + 1], indices are [batch axes..., blocks], and values add the axes of a block
   * (in BSR and BSC) and the dense axes to those.
   */
  private static SparseEntries compressed(
      String layout,
      List<Long> shape,
      StoredTensor offsets,
      StoredTensor indices,
      StoredTensor values)
      throws IOException {
    boolean byRows = layout.endsWith("r");
    boolean blocked = layout.contains("_bs");
    int batchAxes = indices.shape().size() - 1;
    require(batchAxes >= 0 && shape.size() >= batchAxes + 2);
    require(values.shape().size() == shape.size() + (blocked ? 1 : -1));
    List<Long> batch = shape.subList(0, batchAxes);
    List<Long> block = blocked ? values.shape().subList(batchAxes + 1, batchAxes + 3) : List.of();
    long height = blocked ? block.getFirst() : 1;
    long width = blocked ? block.getLast() : 1;
    long rows = shape.get(batchAxes);
    long columns = shape.get(batchAxes + 1);
    require(height > 0 && width > 0 && rows % height == 0 && columns % width == 0);
    long lines = byRows ? rows / height : columns / width;
    long lineLength = byRows ? columns / width : rows / height;
    long blocks = indices.shape().getLast();
    require(offsets.shape().equals(join(batch, List.of(lines + 1))));
    require(indices.shape().equals(join(batch, List.of(blocks))));
    require(
        values
            .shape()
            .equals(
                join(join(indices.shape(), block), shape.subList(batchAxes + 2, shape.size()))));

    var entries = new SparseEntries(shape, batchAxes + 2, values);
    try (var offsetReader = new IndexReader(offsets);
        var indexReader = new IndexReader(indices)) {
      long entry = 0;
      for (long matrix = 0, matrices = Shapes.length(batch); matrix < matrices; matrix++) {
        long done = offsetReader.next(0, 0);
        for (long line = 0; line < lines; line++) {
          for (long end = offsetReader.next(done, blocks); done < end; done++) {
            long index = indexReader.next(0, lineLength - 1);
            long top = matrix * rows + (byRows ? line : index) * height;
            long left = (byRows ? index : line) * width;
            for (long i = 0; i < height * width && entry < entries.count(); i++) {
              entries.setPosition(entry++, (top + i / width) * columns + left + i % width);
            }
          }
        }
        require(done == blocks);
      }
    }
    return entries;
  }

  private static List<Long> join(List<Long> first, List<Long> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  private static void require(boolean consistent) {
    if (!consistent) {
      throw new IllegalArgumentException(
          "its indices, its values and its shape do not fit together");
    }
  }

  /** Reads integers in row-major order. */
  private static final class IndexReader implements Closeable {
    private final TensorReader reader;
    private int inBlock;

    IndexReader(StoredTensor indices) throws IOException {
      if (!indices.type().isIntegral()) {
        throw new IllegalArgumentException("its indices have the type " + indices.type());
      }
      reader = new TensorReader(indices, 0, indices.length());
    }

    long next(long least, long most) throws IOException {
      if (inBlock == reader.block.length) {
        require(reader.advance());
        inBlock = 0;
      }
      long index = reader.block.integer(inBlock++);
      if (index < least || index > most) {
        throw new IllegalArgumentException(
            "it has the index %s where one from %s to %s should be".formatted(index, least, most));
      }
      return index;
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }
}
