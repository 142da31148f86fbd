package dev.weir.diff.numerics;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.stream.LongStream;

/**
 * Corresponding elements of two tensors: all of them, or runs that are spread evenly over a long
 * tensor. Tensors of one length are sampled at the same indices. A complex element gives two
 * values.
 *
 * @param whole whether it has every element
 */
@SuppressWarnings("ArrayRecordComponent") // Samples are never compared.
public record PairSample(double[] expected, double[] actual, boolean whole) {
  /** The most elements in a sample. */
  public static final int WINDOW = 1 << 15;

  /** So few that each holds two rows of most activations. */
  private static final int RUNS = 4;

  /** Samples two tensors of one shape, or the rows that two tables have in common. */
  public static PairSample of(TensorEntry.Elements expected, TensorEntry.Elements actual)
      throws IOException {
    if (expected.keys() == null || actual.keys() == null) {
      return of(expected.values(), actual.values());
    }
    KeyJoin join = KeyJoin.of(expected, actual);
    return of(join.expected(), join.actual());
  }

  /** Samples two tensors of one length. */
  public static PairSample of(StoredTensor expected, StoredTensor actual) throws IOException {
    long length = expected.length();
    // A compressed tensor can only be read from its start.
    if (length <= WINDOW || !expected.isSeekable() || !actual.isSeekable()) {
      return window(expected, actual, 0);
    }
    long spacing = (length - WINDOW / RUNS) / (RUNS - 1);
    long[] starts = LongStream.range(0, RUNS).map(run -> run * spacing).toArray();
    return read(expected, actual, starts, WINDOW / RUNS);
  }

  /** The {@value #WINDOW} elements from a flat index on, or as many as are left. */
  public static PairSample window(StoredTensor expected, StoredTensor actual, long start)
      throws IOException {
    long[] starts = {start};
    int length = (int) Math.min(WINDOW, expected.length() - start);
    return read(expected, actual, starts, length);
  }

  /** The number of values on each side. */
  public int length() {
    return expected.length;
  }

  private static PairSample read(
      StoredTensor expected, StoredTensor actual, long[] starts, int runLength) throws IOException {
    boolean complex = expected.type().isComplex() || actual.type().isComplex();
    return new PairSample(
        read(expected, starts, runLength, complex),
        read(actual, starts, runLength, complex),
        runLength == expected.length());
  }

  private static double[] read(StoredTensor tensor, long[] starts, int runLength, boolean complex)
      throws IOException {
    double[] values = new double[starts.length * runLength * (complex ? 2 : 1)];
    int filled = 0;
    for (long start : starts) {
      try (var reader = new TensorReader(tensor, start, start + runLength)) {
        while (reader.advance()) {
          filled = append(reader.block, complex, values, filled);
        }
      }
    }
    return values;
  }

  /** Puts a block's values at an index, and returns the index that follows them. */
  private static int append(ElementBlock block, boolean complex, double[] values, int at) {
    if (!complex) {
      System.arraycopy(block.reals(), 0, values, at, block.length);
      return at + block.length;
    }
    for (int i = 0; i < block.length; i++) {
      values[at + 2 * i] = block.real(i);
      values[at + 2 * i + 1] = block.imaginary(i);
    }
    return at + 2 * block.length;
  }
}
