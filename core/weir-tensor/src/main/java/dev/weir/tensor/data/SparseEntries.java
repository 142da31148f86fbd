package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * The entries of a sparse tensor of any layout, in scratch memory. An entry is a position, which is
 * a flat index over the sparse axes, and a slice of values over the dense axes. The caller sets the
 * positions and calls {@link #coalesce}; after that, any thread may read the tensors.
 */
public final class SparseEntries {
  private final DataType type;
  private final List<Long> shape;
  private final int sparseAxes;
  private final long sliceBytes;
  private final MemorySegment slices;

  /** Two longs for each entry: its position, and the number of its slice. */
  private MemorySegment table;

  private long count;

  /**
   * Copies the values, whose slices are the entries' in row-major order.
   *
   * @param sparseAxes how many of the shape's first axes are sparse
   */
  public SparseEntries(List<Long> shape, int sparseAxes, StoredTensor values) throws IOException {
    type = values.type();
    this.shape = shape;
    this.sparseAxes = sparseAxes;
    sliceBytes = Shapes.length(shape.subList(sparseAxes, shape.size())) * type.bytes();
    slices = ScratchMemory.allocate(values.length() * type.bytes());
    try (var reader = new TensorReader(values, 0, values.length())) {
      for (long at = 0; reader.advance(); at += reader.block.bytes.byteSize()) {
        slices.asSlice(at).copyFrom(reader.block.bytes);
      }
    }
    count = sliceBytes == 0 ? 0 : slices.byteSize() / sliceBytes;
    table = ScratchMemory.allocate(2 * count * Long.BYTES);
    for (long entry = 0; entry < count; entry++) {
      table.setAtIndex(JAVA_LONG, 2 * entry + 1, entry);
    }
  }

  /** How many entries there are. */
  public long count() {
    return count;
  }

  /** An entry's position, which is zero until it is set. */
  public long position(long entry) {
    return table.getAtIndex(JAVA_LONG, 2 * entry);
  }

  /** Sets an entry's position, which the caller has checked against the shape. */
  public void setPosition(long entry, long position) {
    table.setAtIndex(JAVA_LONG, 2 * entry, position);
  }

  /** Sorts the entries, and adds up those of one position in the order in which they are stored. */
  public void coalesce() throws IOException {
    sort();
    var sum = new ElementBlock(type, 1);
    var addend = new ElementBlock(type, 1);
    long kept = 0;
    for (long entry = 0; entry < count; entry++) {
      if (kept == 0 || position(kept - 1) != position(entry)) {
        copy(entry, table, kept++);
        continue;
      }
      for (long at = 0; at < sliceBytes; at += type.bytes()) {
        sum.load(slice(kept - 1).asSlice(at, type.bytes()));
        addend.load(slice(entry).asSlice(at, type.bytes()));
        add(sum, addend);
      }
    }
    count = kept;
  }

  /** The tensor with its zeros, which are made as they are read. */
  public StoredTensor dense() {
    return scattered(shape, this::position);
  }

  /** The slices, in the order of their positions. */
  public StoredTensor values() {
    var sizes = new ArrayList<>(shape.subList(sparseAxes, shape.size()));
    sizes.addFirst(count);
    return scattered(sizes, entry -> entry);
  }

  /** The index of each entry along each sparse axis, as COO has them. */
  public StoredTensor indices() throws IOException {
    MemorySegment indices = ScratchMemory.allocate(sparseAxes * count * Long.BYTES);
    for (long entry = 0; entry < count; entry++) {
      List<Long> index = Shapes.index(shape.subList(0, sparseAxes), position(entry));
      for (int axis = 0; axis < sparseAxes; axis++) {
        indices.setAtIndex(JAVA_LONG, axis * count + entry, index.get(axis));
      }
    }
    return StoredTensor.inMemory(DataType.INT64, List.of((long) sparseAxes, count), indices);
  }

  private StoredTensor scattered(List<Long> sizes, LongUnaryOperator positions) {
    long bytes = Shapes.length(sizes) * type.bytes();
    return StoredTensor.packed(type, sizes, new ScatteredStorage(bytes, positions));
  }

  private MemorySegment slice(long entry) {
    return slices.asSlice(table.getAtIndex(JAVA_LONG, 2 * entry + 1) * sliceBytes, sliceBytes);
  }

  private void copy(long entry, MemorySegment toTable, long to) {
    toTable.setAtIndex(JAVA_LONG, 2 * to, position(entry));
    toTable.setAtIndex(JAVA_LONG, 2 * to + 1, table.getAtIndex(JAVA_LONG, 2 * entry + 1));
  }

  /** A stable merge sort, since the JDK sorts only what is on the heap. */
  private void sort() throws IOException {
    long ordered = 1;
    while (ordered < count && position(ordered - 1) <= position(ordered)) {
      ordered++;
    }
    if (ordered >= count) {
      return;
    }
    MemorySegment merged = ScratchMemory.allocate(table.byteSize());
    for (long run = 1; run < count; run *= 2) {
      for (long start = 0; start < count; start += 2 * run) {
        long middle = Math.min(start + run, count);
        long end = Math.min(middle + run, count);
        for (long to = start, left = start, right = middle; to < end; to++) {
          boolean takeLeft = right == end || (left < middle && position(left) <= position(right));
          copy(takeLeft ? left++ : right++, merged, to);
        }
      }
      MemorySegment spare = table;
      table = merged;
      merged = spare;
    }
  }

  /** Overwrites the bytes of one element with its sum with another. */
  private void add(ElementBlock sum, ElementBlock addend) {
    int partBytes = type.isComplex() ? type.bytes() / 2 : type.bytes();
    long real =
        type.isIntegral() && type != DataType.BOOL
            ? sum.integer(0) + addend.integer(0)
            : Floats.bitsOf(type, sum.real(0) + addend.real(0));
    long imaginary = Floats.bitsOf(type, sum.imaginary(0) + addend.imaginary(0));
    for (int i = 0; i < type.bytes(); i++) {
      long bits = i < partBytes ? real : imaginary;
      sum.bytes.set(JAVA_BYTE, i, (byte) (bits >>> (Byte.SIZE * (i % partBytes))));
    }
  }

  /** Zeros, with each entry's slice at the position that an increasing function gives it. */
  private final class ScatteredStorage implements Storage {
    private final long size;
    private final LongUnaryOperator positions;

    ScatteredStorage(long size, LongUnaryOperator positions) {
      this.size = size;
      this.positions = positions;
    }

    @Override
    public long size() {
      return size;
    }

    @Override
    public Reader open() {
      var spool = new Spool();
      return new Reader() {
        @Override
        public void read(long offset, MemorySegment into) {
          scatter(offset, into.fill((byte) 0));
        }

        @Override
        public MemorySegment whole() throws IOException {
          return spool.contents(this, size);
        }

        @Override
        public void close() {
          spool.close();
        }
      };
    }

    private void scatter(long offset, MemorySegment into) {
      long end = offset + into.byteSize();
      for (long entry = firstEndingAfter(offset); entry < count && start(entry) < end; entry++) {
        long from = Math.max(offset, start(entry));
        long to = Math.min(end, start(entry) + sliceBytes);
        MemorySegment.copy(slice(entry), from - start(entry), into, from - offset, to - from);
      }
    }

    private long firstEndingAfter(long offset) {
      long low = 0;
      for (long high = count; low < high; ) {
        long middle = (low + high) >>> 1;
        if (start(middle) + sliceBytes <= offset) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      return low;
    }

    private long start(long entry) {
      return positions.applyAsLong(entry) * sliceBytes;
    }
  }
}
