package dev.weir.diff.align;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Finds a long common subsequence of two lists, in time that is linear in their length. It is
 * Myers's greedy algorithm, which settles for its best path so far after a fixed number of edits.
 */
final class SequenceAlignment {
  private static final int MAX_EDITS = 256;

  /** The indices of two elements that correspond. */
  record Match(int one, int other) {}

  private SequenceAlignment() {}

  /**
   * Aligns the elements that have equal first keys, then those with equal second keys in each gap
   * that is left, and so on. The matches are in order.
   */
  static <T> List<Match> align(List<T> one, List<T> other, List<Function<T, Object>> keys) {
    var matches = new ArrayList<Match>();
    if (keys.isEmpty() || one.isEmpty() || other.isEmpty()) {
      return matches;
    }
    List<Match> anchors = alignByKey(one, other, keys.getFirst());
    var previous = new Match(-1, -1);
    for (int i = 0; i <= anchors.size(); i++) {
      Match next = i < anchors.size() ? anchors.get(i) : new Match(one.size(), other.size());
      int start = previous.one + 1;
      int otherStart = previous.other + 1;
      for (Match inGap :
          align(
              one.subList(start, next.one),
              other.subList(otherStart, next.other),
              keys.subList(1, keys.size()))) {
        matches.add(new Match(start + inGap.one, otherStart + inGap.other));
      }
      if (i < anchors.size()) {
        matches.add(next);
      }
      previous = next;
    }
    return matches;
  }

  /** Keys that only one list has are left out first, so that they cost no edits. */
  private static <T> List<Match> alignByKey(List<T> one, List<T> other, Function<T, Object> key) {
    var numbers = new HashMap<Object, Integer>();
    int[] first =
        one.stream()
            .mapToInt(each -> numbers.computeIfAbsent(key.apply(each), _ -> numbers.size()))
            .toArray();
    int[] second =
        other.stream().mapToInt(each -> numbers.getOrDefault(key.apply(each), -1)).toArray();
    boolean[] shared = new boolean[numbers.size()];
    Arrays.stream(second).filter(each -> each >= 0).forEach(each -> shared[each] = true);
    int[] kept = IntStream.range(0, first.length).filter(i -> shared[first[i]]).toArray();
    int[] otherKept = IntStream.range(0, second.length).filter(i -> second[i] >= 0).toArray();
    int[] a = Arrays.stream(kept).map(i -> first[i]).toArray();
    int[] b = Arrays.stream(otherKept).map(i -> second[i]).toArray();
    var matches = new ArrayList<Match>();
    var reached = new Match(0, 0);
    while (reached.one < a.length && reached.other < b.length) {
      reached = advance(a, b, reached, matches);
    }
    return matches.stream().map(each -> new Match(kept[each.one], otherKept[each.other])).toList();
  }

  /**
   * Adds the matches of the path that gets furthest from a point, and returns its end. After {@code
   * d} edits, of which {@code k} skip an element of {@code a}, {@code furthest[d][k]} is the
   * largest index in {@code a} that can be reached, or -1.
   */
  private static Match advance(int[] a, int[] b, Match from, List<Match> matches) {
    var furthest = new ArrayList<int[]>();
    int best = 0;
    boolean finished = false;
    for (int d = 0; d <= MAX_EDITS && !finished; d++) {
      int[] row = new int[d + 1];
      long bestProgress = -1;
      for (int k = 0; k <= d; k++) {
        int x = d == 0 ? from.one : startOf(furthest.get(d - 1), k);
        int y = otherIndex(from, x, d, k);
        if (x < 0 || x > a.length || y > b.length) {
          row[k] = -1;
          continue;
        }
        for (; x < a.length && y < b.length && a[x] == b[y]; y++) {
          x++;
        }
        row[k] = x;
        finished |= x == a.length && y == b.length;
        // Among paths that get equally far, the one that leaves equal remainders loses least.
        long progress =
            (((long) x + y) << Integer.SIZE) - Math.abs((a.length - x) - (b.length - y));
        if (progress > bestProgress) {
          bestProgress = progress;
          best = k;
        }
      }
      furthest.add(row);
    }
    int edits = furthest.size() - 1;
    int end = furthest.get(edits)[best];
    var reversed = new ArrayList<Match>();
    for (int d = edits, k = best; d >= 0; d--) {
      int start = d == 0 ? from.one : startOf(furthest.get(d - 1), k);
      for (int x = furthest.get(d)[k] - 1; x >= start; x--) {
        reversed.add(new Match(x, otherIndex(from, x, d, k)));
      }
      if (d > 0 && (k == d || furthest.get(d - 1)[k] != start)) {
        k--;
      }
    }
    matches.addAll(reversed.reversed());
    return new Match(end, otherIndex(from, end, edits, best));
  }

  /** The index in {@code a} after one more edit than the paths of {@code previous} have. */
  private static int startOf(int[] previous, int k) {
    int skippingA = k > 0 && previous[k - 1] >= 0 ? previous[k - 1] + 1 : -1;
    return Math.max(skippingA, k < previous.length ? previous[k] : -1);
  }

  private static int otherIndex(Match from, int x, int edits, int skippedInA) {
    return from.other + (x - from.one - skippedInA) + (edits - skippedInA);
  }
}
