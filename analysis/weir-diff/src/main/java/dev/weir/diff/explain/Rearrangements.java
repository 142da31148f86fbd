package dev.weir.diff.explain;

import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Recognises a tensor whose axes are transposed, or whose slices along one axis are shifted or
 * reordered.
 *
 * @param leftover the fraction of the error that a rearrangement may leave, for round-off
 */
record Rearrangements(StoredTensor expected, StoredTensor actual, double leftover) {
  /** Each axis takes a pass over both tensors, so a larger search would take too long. */
  private static final long MAX_ELEMENTS = 1L << 26;

  private static final int MAX_AXES = 6;
  private static final int MIN_SHIFTED_SLICES = 4;

  Optional<ValuePattern> find() throws IOException {
    int axes = expected.shape().size();
    if (expected.length() > MAX_ELEMENTS || axes > MAX_AXES || axes != actual.shape().size()) {
      return Optional.empty();
    }
    var own = new ArrayList<Optional<SliceSignatures>>();
    var theirs = new ArrayList<Optional<SliceSignatures>>();
    for (int axis = 0; axis < axes; axis++) {
      own.add(SliceSignatures.of(expected, axis));
      theirs.add(SliceSignatures.of(actual, axis));
    }
    for (int from = 0; from < axes; from++) {
      for (int to = 0; to < axes; to++) {
        if (own.get(from).isEmpty() || theirs.get(to).isEmpty() || !hasShapeOfMove(from, to)) {
          continue;
        }
        SliceSignatures source = own.get(from).get();
        SliceSignatures target = theirs.get(to).get();
        Optional<String> found =
            from == to
                ? reordering(from, source, target)
                : transposition(from, to, source, target, own.get(to).orElse(source));
        if (found.isPresent()) {
          return Optional.of(new ValuePattern(ValuePattern.Kind.REARRANGED, found.get()));
        }
      }
    }
    return Optional.empty();
  }

  private boolean hasShapeOfMove(int from, int to) {
    List<Long> moved = new ArrayList<>(expected.shape());
    moved.add(to, moved.remove(from));
    return moved.equals(actual.shape());
  }

  /** The signatures are those of the axis that moved, and {@code unmoved} of its new place. */
  private Optional<String> transposition(
      int from, int to, SliceSignatures own, SliceSignatures theirs, SliceSignatures unmoved) {
    int count = own.count();
    // Where the shapes differ, neighbouring slices show how large a mismatch would be.
    double error =
        expected.shape().equals(actual.shape())
            ? theirs.distance(0, count, unmoved, 0)
            : own.distance(0, count - 1, own, 1);
    if (error == 0 || theirs.distance(0, count, own, 0) > leftover * leftover * error) {
      return Optional.empty();
    }
    if (expected.shape().size() == 2) {
      return Optional.of("is transposed");
    }
    return Optional.of(
        Math.abs(from - to) == 1
            ? "has its axes %d and %d swapped".formatted(Math.min(from, to), Math.max(from, to))
            : "has its axis %d moved to position %d".formatted(from, to));
  }

  private Optional<String> reordering(int axis, SliceSignatures own, SliceSignatures theirs) {
    for (int shift : new int[] {1, -1}) {
      if (isShift(own, theirs, shift)) {
        return Optional.of(
            "has the same %s shifted by one toward the %s"
                .formatted(slices(axis), shift > 0 ? "end" : "start"));
      }
    }
    return Permutation.find(own, theirs, leftover)
        .map(order -> "has the same " + slices(axis) + " " + describe(order));
  }

  /** The slice that enters at one end may be anything: padding, or the one that left. */
  private boolean isShift(SliceSignatures own, SliceSignatures theirs, int shift) {
    int count = own.count();
    int from = Math.max(0, shift);
    int to = count + Math.min(0, shift);
    double error = theirs.distance(from, to, own, 0);
    return count >= MIN_SHIFTED_SLICES
        && error > theirs.distance(0, count, own, 0) / 4
        && theirs.distance(from, to, own, -shift) <= leftover * leftover * error;
  }

  private static String describe(Permutation order) {
    if (order.size() > 2 && order.isReversal()) {
      return "in reverse order";
    }
    int block = order.blockLength();
    OptionalInt period = order.ofBlocks().interleavingPeriod();
    // Any order of a few slices is likely to be an interleaving by chance.
    if (period.isPresent() && order.size() / block >= 6) {
      return "interleaved in another way, within each group of " + period.getAsInt() * block;
    }
    if (block > 1) {
      return "in another order, as %d blocks of %d".formatted(order.size() / block, block);
    }
    return order.runs() <= order.size() / 4
        ? "in another order, as %d blocks".formatted(order.runs())
        : "in another order";
  }

  private String slices(int axis) {
    int axes = expected.shape().size();
    if (axes == 1) {
      return "elements";
    }
    if (axis == 0) {
      return "rows";
    }
    return axis == axes - 1 ? "columns" : "slices along axis " + axis;
  }
}
