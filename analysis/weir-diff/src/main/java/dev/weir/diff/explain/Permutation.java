package dev.weir.diff.explain;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Another order of a tensor's slices. */
final class Permutation {
  /** Matching slices that are not exactly equal takes quadratic time. */
  private static final int MAX_ROUNDED_SLICES = 4096;

  /** Slices that pair by chance lie about as far apart as neighbours do. */
  private static final double MAX_SHARE_OF_SPACING = 0.02;

  /** For each of the actual slices, the index of the same slice among the expected ones. */
  private final int[] sources;

  private Permutation(int[] sources) {
    this.sources = sources;
  }

  /**
   * The order in which the actual tensor has the expected one's slices, if it has them in another.
   *
   * @param leftover the fraction of the error that reordering may leave, for round-off
   */
  static Optional<Permutation> find(
      SliceSignatures expected, SliceSignatures actual, double leftover) {
    double error = actual.distance(0, actual.count(), expected, 0);
    if (error == 0) {
      return Optional.empty();
    }
    Optional<Permutation> exact = matchEqual(expected, actual);
    if (exact.isPresent() || leftover == 0 || actual.count() > MAX_ROUNDED_SLICES) {
      return exact;
    }
    double allowed =
        Math.min(leftover * leftover * error, MAX_SHARE_OF_SPACING * spacing(expected));
    return matchNearest(expected, actual, allowed);
  }

  int size() {
    return sources.length;
  }

  boolean isReversal() {
    return follows(i -> size() - 1 - i);
  }

  /** The length of the longest equal blocks that move whole. */
  int blockLength() {
    int length = size();
    for (int i = 1; i < size(); i++) {
      if (sources[i] != sources[i - 1] + 1) {
        length = gcd(length, gcd(i, sources[i]));
      }
    }
    return gcd(length, sources[0]);
  }

  /** The order of those blocks. */
  Permutation ofBlocks() {
    int length = blockLength();
    return new Permutation(
        IntStream.range(0, size() / length).map(i -> sources[i * length] / length).toArray());
  }

  /** The number of runs of slices that follow each other in both tensors. */
  int runs() {
    return 1
        + (int) IntStream.range(1, size()).filter(i -> sources[i] != sources[i - 1] + 1).count();
  }

  /**
   * The length of the groups within which the order is a transposition, such as 0, 2, 4, 1, 3, 5.
   * Splitting an axis into heads and parts the other way round gives such an order.
   */
  OptionalInt interleavingPeriod() {
    int stride = sources[1];
    int taken = 1;
    while (taken < size() && sources[taken] == (long) taken * stride) {
      taken++;
    }
    int count = taken;
    long period = (long) count * stride;
    if (stride < 2 || count < 2 || size() % period != 0) {
      return OptionalInt.empty();
    }
    int length = (int) period;
    boolean interleaved =
        follows(i -> i - (i % length) + (i % length % count) * stride + (i % length / count));
    return interleaved ? OptionalInt.of(length) : OptionalInt.empty();
  }

  private boolean follows(IntUnaryOperator source) {
    return IntStream.range(0, size()).allMatch(i -> sources[i] == source.applyAsInt(i));
  }

  private static Optional<Permutation> matchEqual(
      SliceSignatures expected, SliceSignatures actual) {
    int[] sources = new int[actual.count()];
    var moved = new HashMap<Long, ArrayDeque<Integer>>();
    for (int i = 0; i < sources.length; i++) {
      sources[i] = expected.hash(i) == actual.hash(i) ? i : -1;
      if (sources[i] < 0) {
        moved.computeIfAbsent(expected.hash(i), _ -> new ArrayDeque<>(1)).add(i);
      }
    }
    for (int i = 0; i < sources.length; i++) {
      if (sources[i] < 0) {
        ArrayDeque<Integer> equal = moved.get(actual.hash(i));
        if (equal == null || equal.isEmpty()) {
          return Optional.empty();
        }
        sources[i] = equal.remove();
      }
    }
    return Optional.of(new Permutation(sources));
  }

  private static Optional<Permutation> matchNearest(
      SliceSignatures expected, SliceSignatures actual, double allowed) {
    int[] sources = new int[actual.count()];
    boolean[] taken = new boolean[sources.length];
    Arrays.fill(sources, -1);
    double total = 0;
    for (int i = 0; i < sources.length; i++) {
      double nearest = Double.POSITIVE_INFINITY;
      for (int candidate = 0; candidate < sources.length; candidate++) {
        double distance = actual.distance(i, expected, candidate);
        if (!taken[candidate] && distance < nearest) {
          nearest = distance;
          sources[i] = candidate;
        }
      }
      total += nearest;
      if (total > allowed) {
        return Optional.empty();
      }
      taken[sources[i]] = true;
    }
    return Optional.of(new Permutation(sources));
  }

  /** The sum of each slice's squared distance from the nearest slice that differs from it. */
  private static double spacing(SliceSignatures slices) {
    double total = 0;
    for (int i = 0; i < slices.count(); i++) {
      double nearest = 0;
      for (int other = 0; other < slices.count(); other++) {
        double distance = slices.distance(i, slices, other);
        if (distance > 0 && (nearest == 0 || distance < nearest)) {
          nearest = distance;
        }
      }
      total += nearest;
    }
    return total;
  }

  private static int gcd(int first, int second) {
    return second == 0 ? first : gcd(second, first % second);
  }
}
