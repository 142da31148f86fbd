package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** A tensor as a view of a storage, within which it is known to lie. */
public final class StoredTensor implements Tensor {
  /** A stride of zero lets a tiny file claim a tensor that would take years to read. */
  private static final long MAX_REPEATS = 1L << 30;

  final Storage storage;
  final StridedLayout arrangement;

  private final DataType type;
  private final List<Long> shape;
  private final long length;

  private StoredTensor(
      DataType type, List<Long> shape, Storage storage, StridedLayout arrangement) {
    this.type = type;
    this.shape = List.copyOf(shape);
    this.storage = storage;
    this.arrangement = arrangement;
    length = Shapes.length(shape);
  }

  /**
   * A view of a storage.
   *
   * @throws IllegalArgumentException if it does not lie within that
   */
  public static StoredTensor of(
      DataType type, List<Long> shape, Storage storage, StridedLayout arrangement) {
    var tensor = new StoredTensor(type, shape, storage, arrangement);
    long stored = storage.size() / type.bytes();
    if (tensor.length > 0 && arrangement.reach(shape) > stored) {
      throw new IllegalArgumentException(
          "%s, from element %s with strides %s, does not fit in its %s bytes"
              .formatted(tensor, arrangement.start(), arrangement.strides(), storage.size()));
    }
    if (tensor.length - stored > MAX_REPEATS) {
      throw new IllegalArgumentException(
          "%s is expanded from %s elements, and the most that Weir adds is %s"
              .formatted(tensor, stored, MAX_REPEATS));
    }
    return tensor;
  }

  /** A view of elements that fill their storage exactly. */
  public static StoredTensor packed(
      DataType type, List<Long> shape, Storage storage, ByteOrder order, boolean fortran) {
    long bytes = Shapes.length(shape) * type.bytes();
    if (bytes != storage.size()) {
      throw new IllegalArgumentException(
          "%s %s takes %s bytes, and there are %s".formatted(type, shape, bytes, storage.size()));
    }
    return new StoredTensor(type, shape, storage, StridedLayout.packed(shape, order, fortran));
  }

  /** The same in little-endian, row-major order. */
  public static StoredTensor packed(DataType type, List<Long> shape, Storage storage) {
    return packed(type, shape, storage, ByteOrder.LITTLE_ENDIAN, false);
  }

  /** A view of host memory. */
  public static StoredTensor inMemory(DataType type, List<Long> shape, MemorySegment bytes) {
    return packed(type, shape, new MemoryStorage(bytes), ByteOrder.nativeOrder(), false);
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public List<Long> shape() {
    return shape;
  }

  @Override
  public long length() {
    return length;
  }

  /** Whether several threads gain by reading parts of it. */
  public boolean seeks() {
    return storage.seeks();
  }

  /** Some of its rows, in a new order. It must have an axis, and not be such a choice itself. */
  public StoredTensor rows(int[] rows) {
    var chosen = new ArrayList<>(shape);
    chosen.set(0, (long) rows.length);
    StridedLayout old = arrangement;
    return new StoredTensor(
        type,
        chosen,
        storage,
        new StridedLayout(
            old.start(), old.strides(), old.order(), old.negated(), old.conjugated(), rows));
  }

  /** The same bytes as another type, where they are packed in little-endian, row-major order. */
  public StoredTensor reinterpreted(DataType otherType, List<Long> otherShape) {
    return packed(otherType, otherShape, storage);
  }

  /** The element at a place in row-major order. */
  public Scalar at(long place) throws IOException {
    try (var cursor = new TensorReader(this, place, place + 1)) {
      var _ = cursor.advance();
      return cursor.block.value(0);
    }
  }

  /** The bits of each element of an integral tensor, with a signed type's sign extended. */
  public long[] toLongArray() throws IOException {
    long[] values = new long[Math.toIntExact(length)];
    try (var cursor = new TensorReader(this, 0, length)) {
      for (int at = 0; cursor.advance(); ) {
        for (int i = 0; i < cursor.block.length; i++) {
          values[at++] = cursor.block.integer(i);
        }
      }
    }
    return values;
  }

  @Override
  public double[] toDoubleArray() {
    double[] values = new double[Math.toIntExact(type.isComplex() ? 2 * length : length)];
    try (var cursor = new TensorReader(this, 0, length)) {
      for (int at = 0; cursor.advance(); ) {
        for (int i = 0; i < cursor.block.length; i++) {
          values[at++] = cursor.block.real(i);
          if (type.isComplex()) {
            values[at++] = cursor.block.imaginary(i);
          }
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    }
    return values;
  }

  @Override
  public String toString() {
    return type + " " + shape;
  }
}
