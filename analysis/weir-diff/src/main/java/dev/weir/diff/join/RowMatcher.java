package dev.weir.diff.join;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Finds each row of one run's batch in the other's, by the values of the step's inputs. A row is
 * known by a few random projections of it, so memory grows with the rows and not with the tensors.
 */
final class RowMatcher {
  private static final int PROJECTIONS = 4;
  private static final int UNMATCHED = -1;

  /** Rounding to 16 bits leaves a row this near to itself. */
  private static final double MAX_DISTANCE = 0.02;

  /** The search for rows that are nearly equal takes quadratic time. */
  private static final int MAX_SEARCHED_ROWS = 4096;

  /** One input's projections, by row, in the run whose order is kept and in the other. */
  @SuppressWarnings("ArrayRecordComponent") // Instances are never compared.
  private record Input(double[][] kept, double[][] moved, boolean exact) {}

  private final int rows;
  private final List<Input> inputs = new ArrayList<>();

  /** For each row of the run whose order is kept, the row of the other run. */
  private final int[] partners;

  private final boolean[] taken;
  private int equalRows;

  RowMatcher(int rows) {
    this.rows = rows;
    partners = new int[rows];
    taken = new boolean[rows];
    Arrays.fill(partners, UNMATCHED);
  }

  /** Adds an input that has its elements, and equally many indices for each row along an axis. */
  void add(TensorBlock kept, TensorBlock moved, int axis) throws IOException {
    DataType type = kept.content().type();
    inputs.add(
        new Input(
            project(kept, axis),
            project(moved, axis),
            type.isIntegral() && moved.content().type().isIntegral()));
  }

  /**
   * For each row of the first run, the row of the second. One wrong input, such as the labels, must
   * not hide the order that the others show, so the last inputs are dropped one by one. Rows that
   * match nothing keep their order, and the comparison of the inputs then reports them.
   */
  int[] match() {
    for (int count = inputs.size(); count > 0; count--) {
      matchEqual(inputs.subList(0, count));
      matchNearest(inputs.subList(0, count));
      if (count == inputs.size()) {
        equalRows = rows - unmatched().length;
      }
    }
    int[] free = IntStream.range(0, rows).filter(row -> !taken[row]).toArray();
    int[] unmatched = unmatched();
    for (int i = 0; i < free.length; i++) {
      pair(unmatched[i], free[i]);
    }
    return partners;
  }

  /** How many rows {@link #match} found to be the same in all the inputs. */
  int equalRows() {
    return equalRows;
  }

  /** Whether no two rows are equal in all the inputs. */
  boolean areRowsDistinct() {
    return IntStream.range(0, rows).mapToObj(row -> key(inputs, row, true)).distinct().count()
        == rows;
  }

  private void matchEqual(List<Input> used) {
    Map<List<Double>, Deque<Integer>> free = new HashMap<>();
    for (int row = 0; row < rows; row++) {
      if (!taken[row]) {
        free.computeIfAbsent(key(used, row, false), _ -> new ArrayDeque<>()).add(row);
      }
    }
    for (int row : unmatched()) {
      Deque<Integer> equal = free.get(key(used, row, true));
      if (equal != null && !equal.isEmpty()) {
        pair(row, equal.remove());
      }
    }
  }

  private void matchNearest(List<Input> used) {
    int[] unmatched = unmatched();
    int[] free = IntStream.range(0, rows).filter(row -> !taken[row]).toArray();
    for (int i = 0; i < unmatched.length && unmatched.length <= MAX_SEARCHED_ROWS; i++) {
      int nearest = UNMATCHED;
      double least = MAX_DISTANCE;
      for (int other : free) {
        double distance = taken[other] ? least : distance(used, unmatched[i], other);
        if (distance < least) {
          least = distance;
          nearest = other;
        }
      }
      if (nearest != UNMATCHED) {
        pair(unmatched[i], nearest);
      }
    }
  }

  private static double distance(List<Input> used, int row, int other) {
    double largest = 0;
    for (Input input : used) {
      double squares = 0;
      for (int i = 0; i < PROJECTIONS; i++) {
        double difference = input.kept[row][i] - input.moved[other][i];
        squares += difference * difference;
      }
      if (squares > 0) {
        double size = PROJECTIONS * input.kept[row][PROJECTIONS];
        largest = Math.max(largest, input.exact ? 1 : Math.sqrt(squares / size));
      }
    }
    return largest;
  }

  private static List<Double> key(List<Input> used, int row, boolean kept) {
    return used.stream()
        .flatMapToDouble(input -> Arrays.stream((kept ? input.kept : input.moved)[row]))
        .boxed()
        .toList();
  }

  private void pair(int row, int other) {
    partners[row] = other;
    taken[other] = true;
  }

  private int[] unmatched() {
    return IntStream.range(0, rows).filter(row -> partners[row] == UNMATCHED).toArray();
  }

  /** For each row, its projections and then its sum of squares. */
  private double[][] project(TensorBlock block, int axis) throws IOException {
    long inner = Shapes.length(block.shape().subList(axis, block.shape().size())) / rows;
    double[][] sums = new double[rows][PROJECTIONS + 1];
    try (var reader = new TensorReader(block.values(), 0, block.length())) {
      for (long index = 0; reader.advance(); ) {
        for (int i = 0; i < reader.block.length; i++, index++) {
          // A mask's infinities would leave nothing of the rest of their row.
          double value = reader.block.isFinite(i) ? reader.block.real(i) : 1;
          double[] row = sums[(int) (index / inner % rows)];
          long weights = mix(index / inner / rows * inner + index % inner + 1);
          for (int projection = 0; projection < PROJECTIONS; projection++) {
            row[projection] += value * (short) (weights >>> (Short.SIZE * projection)) * 0x1p-14;
          }
          row[PROJECTIONS] += value * value;
        }
      }
    }
    return sums;
  }

  private static long mix(long position) {
    long hash = position * 0x9E3779B97F4A7C15L;
    hash = (hash ^ (hash >>> 32)) * 0x9E3779B97F4A7C15L;
    return hash ^ (hash >>> 32);
  }
}
