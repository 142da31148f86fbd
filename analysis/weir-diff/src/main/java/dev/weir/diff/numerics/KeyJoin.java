package dev.weir.diff.numerics;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The inner join of two keyed tables, in the expected table's order. The rows of a repeated key are
 * paired in order.
 *
 * @param rows for each joined row, its index in the expected table
 * @param unmatchedKeys describes the keys that only one table has; null if there are none
 */
@SuppressWarnings("ArrayRecordComponent") // Joins are never compared.
record KeyJoin(
    StoredTensor expected, StoredTensor actual, int[] rows, @Nullable String unmatchedKeys) {
  private static final int MAX_ROWS = 2_000_000_000;

  static KeyJoin of(TensorEntry.Elements expected, TensorEntry.Elements actual) throws IOException {
    StoredTensor expectedKeyTensor = Objects.requireNonNull(expected.keys());
    StoredTensor actualKeyTensor = Objects.requireNonNull(actual.keys());
    if (Math.max(expectedKeyTensor.length(), actualKeyTensor.length()) > MAX_ROWS) {
      throw new IOException("a table has more than " + MAX_ROWS + " rows, which is the most");
    }
    long[] expectedKeys = expectedKeyTensor.toLongArray();
    long[] actualKeys = actualKeyTensor.toLongArray();
    if (Arrays.equals(expectedKeys, actualKeys)) {
      return new KeyJoin(
          expected.values(),
          actual.values(),
          IntStream.range(0, expectedKeys.length).toArray(),
          null);
    }
    int[] actualRowOf = matchRows(expectedKeys, actualKeys);
    int[] rows =
        IntStream.range(0, expectedKeys.length).filter(row -> actualRowOf[row] >= 0).toArray();
    int[] actualRows = Arrays.stream(actualRowOf).filter(row -> row >= 0).toArray();
    var unmatched = new ArrayList<String>();
    describeUnmatched(expectedKeys, rows, "missing", expectedKeyTensor.type(), unmatched);
    describeUnmatched(actualKeys, actualRows, "extra", actualKeyTensor.type(), unmatched);
    return new KeyJoin(
        rows.length == expectedKeys.length ? expected.values() : expected.values().rows(rows),
        actual.values().rows(actualRows),
        rows,
        unmatched.isEmpty() ? null : String.join(", and ", unmatched));
  }

  /** For each expected key, its row in the actual table, or -1. */
  private static int[] matchRows(long[] expectedKeys, long[] actualKeys) {
    long[] sorted = actualKeys.clone();
    Arrays.sort(sorted);
    // At the start of each run of equal keys, the number of that run's slots that are used.
    int[] used = new int[sorted.length];
    int[] rowAt = new int[sorted.length];
    for (int row = 0; row < actualKeys.length; row++) {
      int start = lowerBound(sorted, actualKeys[row]);
      rowAt[start + used[start]++] = row;
    }
    Arrays.fill(used, 0);
    int[] actualRowOf = new int[expectedKeys.length];
    for (int row = 0; row < expectedKeys.length; row++) {
      int start = lowerBound(sorted, expectedKeys[row]);
      int slot = start == sorted.length ? start : start + used[start];
      boolean found = slot < sorted.length && sorted[slot] == expectedKeys[row];
      actualRowOf[row] = found ? rowAt[start + used[start]++] : -1;
    }
    return actualRowOf;
  }

  private static int lowerBound(long[] sorted, long key) {
    int low = 0;
    for (int high = sorted.length; low < high; ) {
      int middle = (low + high) >>> 1;
      if (sorted[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private static void describeUnmatched(
      long[] keys, int[] paired, String how, DataType type, List<String> into) {
    var taken = new BitSet(keys.length);
    Arrays.stream(paired).forEach(taken::set);
    int count = keys.length - paired.length;
    if (count > 0) {
      long key = keys[taken.nextClearBit(0)];
      String first = type == DataType.UINT64 ? Long.toUnsignedString(key) : Long.toString(key);
      into.add(
          count == 1
              ? "key " + first + " is " + how
              : count + " keys are " + how + " (the first is " + first + ")");
    }
  }
}
