package dev.weir.diff.join;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works out from a step's inputs which rows each piece of each run holds. */
final class BatchFinder {
  private static final int MAX_INPUTS = 8;

  /** Matching takes some hundred bytes for each row. */
  private static final long MAX_ROWS = 1 << 18;

  /**
   * The rows of both runs, in one order.
   *
   * @param dividedAlike whether each piece of one run has the rows of a piece of the other
   */
  record Batch(BatchRows expected, BatchRows actual, boolean dividedAlike) {}

  /** An input, as a block for each piece of each run. */
  private record Input(
      String name, List<TensorBlock> expected, List<TensorBlock> actual, boolean ofModel) {
    boolean addsUpAlong(int axis) {
      return TensorBlock.fitAlong(expected, axis)
          && TensorBlock.fitAlong(actual, axis)
          && !sizes(expected, axis).contains(0L)
          && !sizes(actual, axis).contains(0L)
          && joinedShape(expected, axis).equals(joinedShape(actual, axis));
    }

    int[] axes() {
      return IntStream.range(0, expected.getFirst().shape().size())
          .filter(this::addsUpAlong)
          .toArray();
    }

    boolean hasOtherSize() {
      int axis = axisOfOtherSize(expected, actual);
      return axis >= 0 && !joinedShape(expected, axis).equals(joinedShape(actual, axis));
    }

    boolean hasElements() {
      return expected.getFirst().hasElements() && actual.getFirst().hasElements();
    }
  }

  private final List<Input> inputs = new ArrayList<>();

  /** Whether the pieces of a model's input differ in more than their rows. */
  private boolean ragged;

  BatchFinder(Map<String, Pieces> expected, Map<String, Pieces> actual) throws IOException {
    List<Pieces> forward = expected.values().stream().filter(each -> !each.isGradient()).toList();
    List<Pieces> data = forward.stream().filter(Pieces::isData).toList();
    for (Pieces own : data) {
      addIfJoinable(own, actual.get(own.name()));
    }
    // The dump may lack the inputs, or have them under other names.
    for (int i = 0;
        i < forward.size() && !ragged && inputs.stream().noneMatch(Input::ofModel);
        i++) {
      if (!forward.get(i).isData()) {
        addIfJoinable(forward.get(i), actual.get(forward.get(i).name()));
      }
    }
  }

  /** Null if no input's sizes add up, or if the inputs do not prove the order of the rows. */
  @Nullable Batch find() throws IOException {
    Batch best = null;
    double mostEqual = -1;
    Input shortest = null;
    for (Input input : inputs) {
      if (input.axes().length > 0 && (shortest == null || rowsOf(input) < rowsOf(shortest))) {
        shortest = input;
      }
    }
    if (shortest == null || !shortest.hasElements()) {
      return null;
    }
    for (int axis : shortest.axes()) {
      if (joinedShape(shortest.expected, axis).get(axis) > MAX_ROWS) {
        continue;
      }
      BatchRows expected = BatchRows.inOrder(sizes(shortest.expected, axis));
      BatchRows actual = BatchRows.inOrder(sizes(shortest.actual, axis));
      // A run that is not divided keeps its own order.
      boolean keepsActual = actual.counts().size() == 1 && expected.counts().size() > 1;
      RowMatcher matcher = matcherOf(axis, expected, actual, keepsActual);
      int[] order = matcher.match();
      double equal = (double) matcher.equalRows() / order.length;
      if (equal > mostEqual) {
        mostEqual = equal;
        best =
            keepsActual
                ? batchOf(new BatchRows(expected.counts(), order), actual)
                : batchOf(expected, new BatchRows(actual.counts(), order));
        if (ragged && !(equal == 1 && matcher.areRowsDistinct())) {
          best = null;
        }
      }
    }
    return best;
  }

  /** The name of the model's first input, if its pieces join to other sizes in the two runs. */
  @Nullable String inputOfOtherSize() {
    return inputs.stream()
        .filter(Input::ofModel)
        .findFirst()
        .filter(_ -> inputs.stream().allMatch(each -> each.axes().length == 0))
        .filter(Input::hasOtherSize)
        .map(Input::name)
        .orElse(null);
  }

  /** Whether the blocks of both runs join to one shape along some axis. */
  static boolean addsUp(List<TensorBlock> expected, List<TensorBlock> actual) {
    return new Input("", expected, actual, false).axes().length > 0;
  }

  /** The one axis along which blocks differ between the runs, or 0 if none does, or else -1. */
  static int axisOfOtherSize(List<TensorBlock> expected, List<TensorBlock> actual) {
    List<Long> shape = expected.getFirst().shape();
    return IntStream.range(0, shape.size())
        .filter(axis -> TensorBlock.fitAlong(expected, axis) && TensorBlock.fitAlong(actual, axis))
        .filter(
            axis ->
                TensorBlock.with(actual.getFirst().shape(), axis, shape.get(axis)).equals(shape))
        .findFirst()
        .orElse(-1);
  }

  private void addIfJoinable(Pieces expected, @Nullable Pieces actual) throws IOException {
    if (actual == null
        || inputs.size() == MAX_INPUTS
        || expected.calls() != actual.calls()
        || expected.calls() == Pieces.IRREGULAR
        || expected.spansPasses()
        || actual.spansPasses()) {
      return;
    }
    List<PeerJoin> own = PeerJoin.of(expected);
    List<PeerJoin> other = PeerJoin.of(actual);
    if (own.isEmpty() || other.isEmpty()) {
      return;
    }
    var input =
        new Input(
            expected.name(),
            own.getFirst().blocks(),
            other.getFirst().blocks(),
            !expected.first().provenance().isState());
    boolean hasNoBatchAxis =
        input.expected.getFirst().shape().isEmpty()
            || (input.expected.getFirst().shape().equals(input.actual.getFirst().shape())
                && TensorBlock.areEqual(input.expected)
                && TensorBlock.areEqual(input.actual));
    if (!hasNoBatchAxis) {
      inputs.add(input);
      ragged |= input.ofModel && input.axes().length == 0;
    }
  }

  private RowMatcher matcherOf(
      int rowAxis, BatchRows expected, BatchRows actual, boolean keepsActual) throws IOException {
    var matcher = new RowMatcher(expected.order().length);
    for (Input input : inputs) {
      List<Integer> axes = new ArrayList<>(IntStream.of(input.axes()).boxed().toList());
      axes.removeIf(
          axis ->
              expected.indicesPerRow(input.expected, axis) == 0
                  || actual.indicesPerRow(input.actual, axis) == 0);
      if (input.hasElements() && !axes.isEmpty()) {
        int axis = axes.contains(rowAxis) ? rowAxis : axes.getFirst();
        TensorBlock one = expected.join(input.expected, axis, 1);
        TensorBlock other = actual.join(input.actual, axis, 1);
        matcher.add(keepsActual ? other : one, keepsActual ? one : other, axis);
      }
    }
    return matcher;
  }

  /** Runs that are divided alike may be joined along any axis, so they count a row a piece. */
  private static Batch batchOf(BatchRows expected, BatchRows actual) {
    if (expected.counts().equals(actual.counts()) && expected.isInOrder() && actual.isInOrder()) {
      boolean even = expected.counts().stream().distinct().count() == 1;
      BatchRows rows =
          even ? BatchRows.inOrder(Collections.nCopies(expected.counts().size(), 1L)) : expected;
      return new Batch(rows, rows, true);
    }
    return new Batch(expected, actual, false);
  }

  private static long rowsOf(Input input) {
    int axis = input.axes()[0];
    return joinedShape(input.expected, axis).get(axis);
  }

  private static List<Long> sizes(List<TensorBlock> blocks, int axis) {
    return blocks.stream().map(block -> block.shape().get(axis)).toList();
  }

  private static List<Long> joinedShape(List<TensorBlock> blocks, int axis) {
    return TensorBlock.with(
        blocks.getFirst().shape(), axis, sizes(blocks, axis).stream().reduce(0L, Long::sum));
  }
}
