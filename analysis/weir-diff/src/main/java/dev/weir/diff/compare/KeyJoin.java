package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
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
 * The rows that two tables have in common, in the expected one's order. A key that is repeated
 * pairs its rows in their order.
 *
 * @param rows for each, its row in the expected table
 * @param oddKeys what is said of the keys that have no partner, if any have none
 */
@SuppressWarnings("ArrayRecordComponent") // Joins are never compared.
record KeyJoin(StoredTensor expected, StoredTensor actual, int[] rows, @Nullable String oddKeys) {
  private static final int MOST_ROWS = 2_000_000_000;

  static KeyJoin of(TensorEntry.Elements expected, TensorEntry.Elements actual) throws IOException {
    StoredTensor wantedKeys = Objects.requireNonNull(expected.keys());
    StoredTensor givenKeys = Objects.requireNonNull(actual.keys());
    if (Math.max(wantedKeys.length(), givenKeys.length()) > MOST_ROWS) {
      throw new IOException("a table has more than " + MOST_ROWS + " rows, which is the most");
    }
    long[] wanted = wantedKeys.toLongArray();
    long[] given = givenKeys.toLongArray();
    if (Arrays.equals(wanted, given)) {
      return new KeyJoin(
          expected.values(), actual.values(), IntStream.range(0, wanted.length).toArray(), null);
    }
    int[] partners = partners(wanted, given);
    int[] rows = IntStream.range(0, wanted.length).filter(row -> partners[row] >= 0).toArray();
    int[] theirs = Arrays.stream(partners).filter(row -> row >= 0).toArray();
    var odd = new ArrayList<String>();
    describe(wanted, rows, "missing", wantedKeys.type(), odd);
    describe(given, theirs, "extra", givenKeys.type(), odd);
    return new KeyJoin(
        rows.length == wanted.length ? expected.values() : expected.values().rows(rows),
        actual.values().rows(theirs),
        rows,
        odd.isEmpty() ? null : String.join(", and ", odd));
  }

  /** For each wanted key its row among the given ones, or -1. */
  private static int[] partners(long[] wanted, long[] given) {
    long[] sorted = given.clone();
    Arrays.sort(sorted);
    // At the start of each run of equal keys, how many of the run's places are used.
    int[] used = new int[sorted.length];
    int[] rowAt = new int[sorted.length];
    for (int row = 0; row < given.length; row++) {
      int start = firstNotBelow(sorted, given[row]);
      rowAt[start + used[start]++] = row;
    }
    Arrays.fill(used, 0);
    int[] partners = new int[wanted.length];
    for (int row = 0; row < wanted.length; row++) {
      int start = firstNotBelow(sorted, wanted[row]);
      int place = start == sorted.length ? start : start + used[start];
      boolean found = place < sorted.length && sorted[place] == wanted[row];
      partners[row] = found ? rowAt[start + used[start]++] : -1;
    }
    return partners;
  }

  private static int firstNotBelow(long[] sorted, long key) {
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

  private static void describe(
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
