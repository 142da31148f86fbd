package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Pairs the tensors that have each other's values, and those of no other tensor. */
record ContentMatcher(WeightSets weights) {
  /** Tensors of one shape are sorted by their sums, and only so many neighbors are measured. */
  static final int WINDOW = 512;

  /** A candidate that is this much further than the nearest leaves no doubt. */
  private static final double MARGIN = 2;

  /** A tensor's sample in one order of its axes. */
  @SuppressWarnings("ArrayRecordComponent") // Points are only compared by their sums.
  private record Point(double sum, Weight weight, List<Long> shape, double[] values) {
    static final Comparator<Point> ORDER = Comparator.comparingDouble(Point::sum);

    static Point of(Weight weight, AxisOrder order) {
      double[] values = weight.sample().inOrder(order);
      return new Point(
          Arrays.stream(values).sum(), weight, order.shapeOf(weight.values().shape()), values);
    }
  }

  /** The nearest candidate so far, and the distance of the next. */
  private static final class Nearest {
    private @Nullable Weight weight;
    private double distance = Double.POSITIVE_INFINITY;
    private double next = Double.POSITIVE_INFINITY;

    void offer(Weight candidate, double its) {
      if (!candidate.equals(weight)) {
        next = Math.min(next, Math.max(distance, its));
      }
      if (its < distance) {
        weight = candidate;
        distance = its;
      }
    }

    @Nullable Weight clearWinner() {
      return next > MARGIN * distance ? weight : null;
    }
  }

  /** Returns the number of tensors that have a near one on the other side, clearly or not. */
  int match() throws IOException {
    List<Weight> expected = WeightSets.candidates(weights.expected);
    List<Weight> actual = WeightSets.candidates(weights.actual);
    Set<List<Long>> sizes = new HashSet<>(expected.stream().map(Weight::sizes).toList());
    sizes.retainAll(actual.stream().map(Weight::sizes).collect(Collectors.toSet()));
    weights.sample(
        Stream.concat(expected.stream(), actual.stream())
            .filter(each -> sizes.contains(each.sizes())));

    Map<List<Long>, List<Point>> byShape = NamingRule.groups(points(actual, true), Point::shape);
    var ofExpected = new LinkedHashMap<Weight, Nearest>();
    var ofActual = new HashMap<Weight, Nearest>();
    for (Point own : points(expected, false)) {
      for (Point other : around(own, byShape.getOrDefault(own.shape, List.of()))) {
        double distance = own.weight.sample().distanceTo(other.values);
        if (distance <= GridSample.NEAR) {
          ofExpected.computeIfAbsent(own.weight, _ -> new Nearest()).offer(other.weight, distance);
          ofActual.computeIfAbsent(other.weight, _ -> new Nearest()).offer(own.weight, distance);
        }
      }
    }
    ofExpected.forEach(
        (weight, nearest) -> {
          Weight other = nearest.clearWinner();
          if (other != null
              && weight.equals(ofActual.getOrDefault(other, new Nearest()).clearWinner())) {
            weight.pairWith(other, Basis.CONTENT);
          }
        });
    return Math.min(ofExpected.size(), ofActual.size());
  }

  /** The distinctive tensors, sorted by their sums, as stored or in every order of their axes. */
  private static List<Point> points(List<Weight> side, boolean everyOrder) {
    return side.stream()
        .filter(each -> each.sample != null && each.sample().isDistinctive())
        .flatMap(
            each ->
                AxisOrder.of(each.values().shape()).stream()
                    .filter(order -> everyOrder || order.isAsStored())
                    .map(order -> Point.of(each, order)))
        .sorted(Point.ORDER)
        .toList();
  }

  private static List<Point> around(Point origin, List<Point> points) {
    int found = Collections.binarySearch(points, origin, Point.ORDER);
    int from = Math.max(0, Math.min(Math.abs(found) - WINDOW / 2, points.size() - WINDOW));
    return points.subList(from, Math.min(points.size(), from + WINDOW));
  }
}
