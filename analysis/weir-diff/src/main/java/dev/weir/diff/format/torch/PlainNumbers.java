package dev.weir.diff.format.torch;

import dev.weir.diff.file.pickle.PickleBudget;
import dev.weir.diff.file.pickle.PickleValue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Tells the lists and dictionaries of numbers that are data from those that are settings. */
final class PlainNumbers {
  /** A list with this many numbers counts as an array, and a shorter one as settings. */
  private static final int ARRAY_NUMBERS = 32;

  /** Settings are often a dictionary of numbers, so a dictionary needs more to count as data. */
  private static final int TABLE_NUMBERS = 100;

  /**
   * How many numbers each list holds, capped at {@link #ARRAY_NUMBERS}; -1 if it holds anything
   * else.
   */
  private final Map<PickleValue, Integer> counts = new HashMap<>();

  private final PickleBudget budget;

  PlainNumbers(PickleBudget budget) {
    this.budget = budget;
  }

  boolean isArray(PickleValue object, int depth) {
    return count(object, depth) == ARRAY_NUMBERS;
  }

  static boolean isTable(PickleValue object) {
    List<Object> pairs = object.pairs;
    return pairs.size() >= 2 * TABLE_NUMBERS
        && object.items.isEmpty()
        && IntStream.range(0, pairs.size())
            .allMatch(
                i -> i % 2 == 0 ? KeyPath.isPlain(pairs.get(i)) : isMeasurement(pairs.get(i)));
  }

  private static boolean isMeasurement(Object value) {
    return value instanceof Double || NumpyArrays.isScalar(value);
  }

  private int count(PickleValue list, int depth) {
    if (!list.callee.equals(PickleValue.OPAQUE)
        || !list.pairs.isEmpty()
        || !list.arguments.isEmpty()) {
      return -1;
    }
    Integer known = counts.putIfAbsent(list, -1);
    if (known != null) {
      return known;
    }
    int count = 0;
    for (Object item : list.items) {
      budget.countVisit(depth);
      int more =
          item instanceof Number || NumpyArrays.isScalar(item)
              ? 1
              : item instanceof PickleValue inner ? count(inner, depth + 1) : -1;
      if (more < 0) {
        return -1;
      }
      count = Math.min(ARRAY_NUMBERS, count + more);
    }
    counts.put(list, count);
    return count;
  }
}
