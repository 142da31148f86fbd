package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** The values of a {@link Dequantizer}, or their steps, as float32 in row-major order. */
record DequantizedStorage(Dequantizer dequantizer, CodeGrid grid, boolean ofSteps)
    implements Storage {
  private static final ValueLayout.OfFloat FLOAT = JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final StoredTensor ZERO = StoredTensor.scalar(0);

  @Override
  public long size() {
    return dequantizer.codes().length() * Float.BYTES;
  }

  @Override
  public boolean isSeekable() {
    return dequantizer.codes().isSeekable();
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public Reader open() {
    return new Decoder();
  }

  private final class Decoder extends DerivedStorageReader {
    private final long[] shape = sizes(dequantizer.codes().shape());
    private final long[] blockShape = sizes(dequantizer.blockShape());
    private final long[] blockStrides = sizes(Shapes.strides(dequantizer.blockCounts(), false));
    private final Window scales = new Window(dequantizer.scales());
    private final Window zeroPoints =
        new Window(dequantizer.zeroPoints() == null ? ZERO : dequantizer.zeroPoints());
    private final float[] decoded =
        new float[(int) Math.min(ElementBlock.CAPACITY, dequantizer.codes().length())];

    Decoder() {
      super(List.of(dequantizer.codes()), size());
    }

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      long rowLength = shape[shape.length - 1];
      for (long done = 0; done < into.byteSize(); ) {
        long flatIndex = (offset + done) / Float.BYTES;
        ElementBlock codes = blockAt(0, flatIndex);
        int first = indexInBlock(0, flatIndex);
        long column = flatIndex % rowLength;
        long wanted = Math.min(rowLength - column, (into.byteSize() - done) / Float.BYTES);
        int count = (int) Math.min(codes.length - first, wanted);
        decodeInRow(codes.reals(), first, count, blockOf(flatIndex), column);
        MemorySegment.copy(decoded, 0, into, FLOAT, done, count);
        done += (long) count * Float.BYTES;
      }
    }

    private void decodeInRow(double[] codes, int first, int count, long firstBlock, long column)
        throws IOException {
      long blockLength = blockShape[shape.length - 1];
      long left = blockLength - column % blockLength;
      int i = 0;
      for (long block = firstBlock; i < count; block++, left = blockLength) {
        double scale = scales.at(block);
        double zeroPoint = zeroPoints.at(block);
        for (int end = i + (int) Math.min(left, count - i); i < end; i++) {
          double code = codes[first + i];
          decoded[i] =
              (float) (ofSteps ? grid.step(code) * Math.abs(scale) : (code - zeroPoint) * scale);
        }
      }
    }

    private long blockOf(long flatIndex) {
      long block = 0;
      long rest = flatIndex;
      for (int axis = shape.length - 1; axis >= 0; axis--) {
        block += rest % shape[axis] / blockShape[axis] * blockStrides[axis];
        rest /= shape[axis];
      }
      return block;
    }

    /** A scalar is treated as a vector of one element. */
    private static long[] sizes(List<Long> sizes) {
      return sizes.isEmpty() ? new long[] {1} : sizes.stream().mapToLong(size -> size).toArray();
    }
  }

  /** Keeps a range of a tensor in memory, because each row of a block reads the same scales. */
  private static final class Window {
    private static final int CAPACITY = 32 * ElementBlock.CAPACITY;

    private final StoredTensor tensor;
    private final double[] values;
    private long start;
    private int length;

    Window(StoredTensor tensor) {
      this.tensor = tensor;
      values = new double[(int) Math.min(CAPACITY, tensor.length())];
    }

    /** The element at a flat index. A tensor of one element has it at every index. */
    double at(long flatIndex) throws IOException {
      long index = values.length == 1 ? 0 : flatIndex;
      if (index < start || index >= start + length) {
        load(index);
      }
      return values[(int) (index - start)];
    }

    private void load(long from) throws IOException {
      start = from;
      length = 0;
      try (var reader =
          new TensorReader(tensor, from, Math.min(tensor.length(), from + CAPACITY))) {
        while (reader.advance()) {
          System.arraycopy(reader.block.reals(), 0, values, length, reader.block.length);
          length += reader.block.length;
        }
      }
    }
  }
}
