package dev.weir.diff.checkpoint;

import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The two orders of the rows of a query or key projection. Rotary embeddings turn pairs of rows.
 * Hugging Face keeps the first rows of all pairs in one half of each head, while llama.cpp and
 * Meta's checkpoints keep each pair together.
 *
 * @param headSize the rows in one head, which is the same for queries and for grouped keys
 */
record RotaryRows(int headSize) {
  /** Leaves every row in its place. */
  static final RotaryRows NONE = new RotaryRows(2);

  private static final int MAX_HEAD_SIZE = 512;
  private static final int MAX_ROWS = 1 << 20;

  /** The pairs that the order is learned from. */
  private static final int MAX_TRIED = 8;

  /** Whether exactly one tensor of a pair is in a format that may keep the pairs together. */
  static boolean appliesTo(Weight expected) {
    Weight actual = expected.partner();
    List<Long> shape = expected.values().shape();
    return keepsPairs(expected) != keepsPairs(actual)
        && (actual.roles.contains(WeightRole.QUERY) || actual.roles.contains(WeightRole.KEY))
        && !actual.name.words().contains("norm")
        && shape.equals(actual.values().shape())
        && !shape.isEmpty()
        && shape.getFirst() <= MAX_ROWS;
  }

  /**
   * The one order that fits most of a model's pairs, so that a projection that is in another order
   * stays a difference.
   *
   * @param items the plain values of both sides, which may give the number of heads
   */
  static RotaryRows learn(List<Weight> pairs, Map<String, String> items) throws IOException {
    List<Weight> tried =
        pairs.stream().filter(each -> each.sample().isDistinctive()).limit(MAX_TRIED).toList();
    RotaryRows best = NONE;
    int most = NONE.agreement(tried);
    for (int size : headSizes(pairs, items)) {
      int count = most == tried.size() ? 0 : new RotaryRows(size).agreement(tried);
      if (count > most) {
        best = new RotaryRows(size);
        most = count;
      }
    }
    return best;
  }

  boolean fits(Weight weight) {
    return headSize > NONE.headSize && weight.values().shape().getFirst() % headSize == 0;
  }

  /** A tensor's values, with its rows in the order of its partner's. */
  StoredTensor reordered(Weight weight) {
    int half = headSize / 2;
    boolean separate = keepsPairs(weight);
    int[] rows = new int[Math.toIntExact(weight.values().shape().getFirst())];
    Arrays.setAll(
        rows,
        row -> {
          int at = row % headSize;
          return row - at + (separate ? at % half * 2 + at / half : at % 2 * half + at / 2);
        });
    return weight.values().rows(rows);
  }

  private int agreement(List<Weight> pairs) throws IOException {
    int count = 0;
    for (Weight expected : pairs) {
      // A view of decoded values would decode them all.
      Weight moved = keepsPairs(expected) ? expected.partner() : expected;
      GridSample sample = fits(moved) ? GridSample.of(reordered(moved)) : moved.sample();
      count += sample.distanceTo(moved.partner().sample().values) <= GridSample.NEAR ? 1 : 0;
    }
    return count;
  }

  private static List<Integer> headSizes(List<Weight> pairs, Map<String, String> items) {
    var stated = new ArrayList<Integer>();
    items.forEach(
        (key, heads) -> {
          if (key.endsWith(".attention.head_count") && heads.matches("[1-9][0-9]{0,5}")) {
            pairs.stream()
                .filter(each -> each.roles.contains(WeightRole.QUERY))
                .findFirst()
                .map(each -> each.values().shape().getFirst().intValue() / Integer.parseInt(heads))
                .filter(size -> size % 2 == 0)
                .ifPresent(stated::add);
          }
        });
    return stated.isEmpty()
        ? IntStream.rangeClosed(2, MAX_HEAD_SIZE / 2).map(half -> 2 * half).boxed().toList()
        : stated;
  }

  private static boolean keepsPairs(Weight weight) {
    List<String> words = weight.name.words();
    return weight.isGguf() || words.contains("wq") || words.contains("wk");
  }
}
