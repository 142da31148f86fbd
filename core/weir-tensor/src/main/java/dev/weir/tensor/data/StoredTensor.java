package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Tensor}: a strided view that is known to fit within its storage. */
public final class StoredTensor implements Tensor {
  /**
   * Limits broadcasting: a stride of zero lets a tiny file claim a tensor that would take years to
   * read.
   */
  private static final long MAX_REPEATS = 1L << 30;

  final Storage storage;
  final StridedLayout layout;

  private final DataType type;
  private final List<Long> shape;
  private final long length;
  private final @Nullable Encoding encoding;

  private StoredTensor(DataType type, List<Long> shape, Storage storage, StridedLayout layout) {
    this(type, shape, storage, layout, null);
  }

  private StoredTensor(
      DataType type,
      List<Long> shape,
      Storage storage,
      StridedLayout layout,
      @Nullable Encoding encoding) {
    this.encoding = encoding;
    this.type = type;
    this.shape = List.copyOf(shape);
    this.storage = storage;
    this.layout = layout;
    length = Shapes.length(shape);
  }

  /**
   * A strided view of a storage.
   *
   * @throws IllegalArgumentException if the view does not fit within the storage
   */
  public static StoredTensor of(
      DataType type, List<Long> shape, Storage storage, StridedLayout layout) {
    var tensor = new StoredTensor(type, shape, storage, layout);
    long stored = storage.size() / type.bytes();
    if (tensor.length > 0 && layout.requiredElements(shape) > stored) {
      throw new IllegalArgumentException(
          "%s, from element %s with strides %s, does not fit in its %s bytes"
              .formatted(tensor, layout.start(), layout.strides(), storage.size()));
    }
    if (tensor.length - stored > MAX_REPEATS) {
      throw new IllegalArgumentException(
          "%s is expanded from %s elements, and the most that Weir adds is %s"
              .formatted(tensor, stored, MAX_REPEATS));
    }
    return tensor;
  }

  /** A contiguous view that fills its storage exactly. */
  public static StoredTensor packed(
      DataType type, List<Long> shape, Storage storage, ByteOrder order, boolean fortran) {
    long bytes = Shapes.length(shape) * type.bytes();
    if (bytes != storage.size()) {
      throw new IllegalArgumentException(
          "%s %s takes %s bytes, and there are %s".formatted(type, shape, bytes, storage.size()));
    }
    return new StoredTensor(type, shape, storage, StridedLayout.packed(shape, order, fortran));
  }

  /** A contiguous, little-endian, row-major view that fills its storage exactly. */
  public static StoredTensor packed(DataType type, List<Long> shape, Storage storage) {
    return packed(type, shape, storage, ByteOrder.LITTLE_ENDIAN, false);
  }

  /** A view of host memory. */
  public static StoredTensor inMemory(DataType type, List<Long> shape, MemorySegment bytes) {
    return inNativeOrder(type, shape, new MemoryStorage(bytes));
  }

  static StoredTensor inNativeOrder(DataType type, List<Long> shape, Storage storage) {
    return packed(type, shape, storage, ByteOrder.nativeOrder(), false);
  }

  /** A float32 tensor with no axes. */
  public static StoredTensor scalar(float value) {
    return inMemory(DataType.FLOAT32, List.of(), MemorySegment.ofArray(new float[] {value}));
  }

  /** The same values, which the file holds in an encoding. Views of the result keep it. */
  public StoredTensor withEncoding(Encoding other) {
    Quantization quantization = other.quantization();
    if (quantization != null
        && (type != DataType.FLOAT32 || quantization.steps().size() != storage.size())) {
      throw new IllegalArgumentException(this + " does not have one float32 for each step");
    }
    return new StoredTensor(type, shape, storage, layout, other);
  }

  /** How the file holds the values, or null if it holds them in their {@link #type}. */
  public @Nullable Encoding encoding() {
    return encoding;
  }

  /** Whether its encoding has a quantization. */
  public boolean isQuantized() {
    return encoding != null && encoding.quantization() != null;
  }

  /** The step of each element of a quantized tensor; see {@link Quantization#steps}. */
  public StoredTensor steps() {
    Quantization quantization = Objects.requireNonNull(encoding).quantization();
    return new StoredTensor(type, shape, Objects.requireNonNull(quantization).steps(), layout);
  }

  /** The type that reports print: the encoding's name, if there is one. */
  public String typeName() {
    return encoding == null ? type.toString() : encoding.name();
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

  /** The size of its elements together, in its {@link #type}. */
  public long bytes() {
    return length * type.bytes();
  }

  /** Whether several threads can read separate ranges efficiently. */
  public boolean isSeekable() {
    return storage.isSeekable() && (!storage.isCopiedToReorder() || layout.isRowMajor(shape));
  }

  /** Whether it is a view that {@link #rows} made. */
  public boolean isRowSelection() {
    return layout.rows() != null;
  }

  /** The distance in the storage, in elements, between the neighbours along an axis. */
  public long stride(int axis) {
    return layout.strides().get(axis);
  }

  /**
   * A view of some rows, in the given order. This tensor must have an axis, and must not itself be
   * a selection of rows.
   */
  public StoredTensor rows(int[] rows) {
    var chosen = new ArrayList<>(shape);
    chosen.set(0, (long) rows.length);
    StridedLayout old = layout;
    return new StoredTensor(
        type,
        chosen,
        storage,
        new StridedLayout(
            old.start(), old.strides(), old.order(), old.negated(), old.conjugated(), rows),
        encoding);
  }

  /** A view with the axes in reverse order. This tensor must not be a selection of rows. */
  public StoredTensor transposed() {
    return view(shape.reversed(), layout.start(), layout.strides().reversed());
  }

  /** A view with two axes exchanged. This tensor must not be a selection of rows. */
  public StoredTensor swapped(int one, int other) {
    var sizes = new ArrayList<>(shape);
    var strides = new ArrayList<>(layout.strides());
    Collections.swap(sizes, one, other);
    Collections.swap(strides, one, other);
    return view(sizes, layout.start(), strides);
  }

  /** A view whose axis {@code i} is this tensor's axis {@code axes.get(i)}. */
  public StoredTensor permuted(List<Integer> axes) {
    return view(
        axes.stream().map(shape::get).toList(),
        layout.start(),
        axes.stream().map(layout.strides()::get).toList());
  }

  /** A view in a shape that differs from this tensor's only in its axes of size 1. */
  public StoredTensor withUnitAxes(List<Long> otherShape) {
    var strides = new ArrayList<Long>();
    int axis = 0;
    for (long size : otherShape) {
      while (size != 1 && shape.get(axis) == 1) {
        axis++;
      }
      strides.add(size == 1 ? 0 : layout.strides().get(axis++));
    }
    return view(otherShape, layout.start(), strides);
  }

  /** A key that is equal for two tensors only if they view the same stored elements alike. */
  public Object viewKey() {
    return List.of(type, shape, storage, layout);
  }

  /** A view of a range of indices along one axis. This tensor must not be a selection of rows. */
  public StoredTensor narrowed(int axis, long start, long count) {
    Objects.checkFromIndexSize(start, count, shape.get(axis));
    var narrowed = new ArrayList<>(shape);
    narrowed.set(axis, count);
    return view(narrowed, layout.start() + start * layout.strides().get(axis), layout.strides());
  }

  private StoredTensor view(List<Long> otherShape, long start, List<Long> strides) {
    StridedLayout old = layout;
    if (old.rows() != null) {
      throw new IllegalStateException("a selection of rows has no strided view");
    }
    return new StoredTensor(
        type,
        otherShape,
        storage,
        new StridedLayout(start, strides, old.order(), old.negated(), old.conjugated(), null),
        encoding);
  }

  /**
   * The same bytes as another type and shape. They must be contiguous, little-endian and row-major.
   */
  public StoredTensor reinterpreted(DataType otherType, List<Long> otherShape) {
    StoredTensor other = packed(otherType, otherShape, storage);
    return encoding == null || otherType != type ? other : other.withEncoding(encoding);
  }

  /** The same view, with each element's bytes read as another type of their size. */
  public StoredTensor withType(DataType other) {
    return of(other, shape, storage, layout);
  }

  /** The element at a row-major flat index. */
  public Scalar at(long flatIndex) throws IOException {
    try (var elements = new TensorReader(this, flatIndex, flatIndex + 1)) {
      var _ = elements.advance();
      return elements.block.value(0);
    }
  }

  /** The bits of each element of an integral tensor, with a signed type's sign extended. */
  public long[] toLongArray() throws IOException {
    long[] values = new long[Math.toIntExact(length)];
    try (var elements = new TensorReader(this, 0, length)) {
      for (int at = 0; elements.advance(); ) {
        for (int i = 0; i < elements.block.length; i++) {
          values[at++] = elements.block.integer(i);
        }
      }
    }
    return values;
  }

  @Override
  public double[] toDoubleArray() {
    double[] values = new double[Math.toIntExact(type.isComplex() ? 2 * length : length)];
    try (var elements = new TensorReader(this, 0, length)) {
      for (int at = 0; elements.advance(); ) {
        for (int i = 0; i < elements.block.length; i++) {
          values[at++] = elements.block.real(i);
          if (type.isComplex()) {
            values[at++] = elements.block.imaginary(i);
          }
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    }
    return values;
  }

  @Override
  public void copyTo(MemorySegment destination) {
    TensorCopier.copy(this, destination);
  }

  @Override
  public StoredTensor to(DataType other) {
    return Objects.requireNonNull(other, "type") == type
        ? this
        : ConvertedStorage.tensor(this, other);
  }

  @Override
  public String toString() {
    return typeName() + " " + shape;
  }
}
