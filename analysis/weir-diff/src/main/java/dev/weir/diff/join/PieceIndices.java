package dev.weir.diff.join;

import dev.weir.diff.join.JoinedPair.Joined;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Recognizes integers that point into their own piece of the batch, such as the offsets of an
 * {@code EmbeddingBag} or the edges of a batch of graphs. They rightly differ between divisions.
 */
final class PieceIndices {
  private PieceIndices() {}

  /**
   * Whether the runs agree on the first piece, and differ by a constant in each of the others.
   *
   * @param pair the blocks, joined along their last axis
   */
  static boolean areRelative(Joined pair, List<TensorBlock> expected, List<TensorBlock> actual)
      throws IOException {
    if (!isIndex(pair.expected(), expected) || !isIndex(pair.actual(), actual)) {
      return false;
    }
    var starts = new TreeSet<Long>();
    addStarts(expected, starts);
    addStarts(actual, starts);
    long width = pair.expected().shape().getLast();
    var shifts = new HashMap<Long, Long>();
    shifts.put(0L, 0L);
    try (var one = new TensorReader(pair.expected().values(), 0, pair.expected().length());
        var other = new TensorReader(pair.actual().values(), 0, pair.actual().length())) {
      for (long index = 0; one.advance() && other.advance(); ) {
        for (int i = 0; i < one.block.length; i++, index++) {
          long shift = one.block.integer(i) - other.block.integer(i);
          Long earlier = shifts.putIfAbsent(starts.floor(index % width), shift);
          if (earlier != null && earlier != shift) {
            return false;
          }
        }
      }
    }
    return shifts.values().stream().anyMatch(shift -> shift != 0);
  }

  /** Every piece must count from 0, or any label of a piece with one row would do. */
  private static boolean isIndex(TensorBlock joined, List<TensorBlock> pieces) throws IOException {
    if (!joined.content().type().isIntegral()
        || pieces.stream().mapToLong(each -> each.shape().getLast()).sum()
            != joined.shape().getLast()) {
      return false;
    }
    for (TensorBlock piece : pieces) {
      Scalar least = piece.summary().min();
      if (least == null || least.real() != 0) {
        return false;
      }
    }
    return true;
  }

  private static void addStarts(List<TensorBlock> pieces, Set<Long> starts) {
    long start = 0;
    for (TensorBlock piece : pieces) {
      starts.add(start);
      start += piece.shape().getLast();
    }
  }
}
