package dev.weir.diff.numerics;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;

/**
 * Corresponding elements of two tensors: all of them, or runs that are spread evenly over a long
 * tensor. Tensors of one length are sampled at the same indices. A complex element gives two
 * values.
 *
 * @param whole whether it has every element
 */
@SuppressWarnings("ArrayRecordComponent") // Samples are never compared.
public record PairSample(double[] expected, double[] actual, boolean whole) {
  private static final int RUNS = 4;

  /** Long enough to hold two rows of most activations. */
  private static final int RUN_LENGTH = 8192;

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
    boolean whole = expected.length() <= RUNS * RUN_LENGTH;
    // A compressed tensor can only be read from its start.
    int runs = !whole && expected.isSeekable() && actual.isSeekable() ? RUNS : 1;
    boolean complex = expected.type().isComplex() || actual.type().isComplex();
    return new PairSample(read(expected, runs, complex), read(actual, runs, complex), whole);
  }

  /** The number of values on each side. */
  public int length() {
    return expected.length;
  }

  private static double[] read(StoredTensor tensor, int runs, boolean complex) throws IOException {
    int count = (int) Math.min(tensor.length(), RUNS * RUN_LENGTH);
    int runLength = count / runs;
    double[] values = new double[complex ? 2 * count : count];
    int filled = 0;
    for (int run = 0; run < runs; run++) {
      long start = run * ((tensor.length() - runLength) / Math.max(1, runs - 1));
      try (var reader = new TensorReader(tensor, start, start + runLength)) {
        while (reader.advance()) {
          for (int i = 0; i < reader.block.length; i++) {
            values[filled++] = reader.block.real(i);
            if (complex) {
              values[filled++] = reader.block.imaginary(i);
            }
          }
        }
      }
    }
    return values;
  }
}
