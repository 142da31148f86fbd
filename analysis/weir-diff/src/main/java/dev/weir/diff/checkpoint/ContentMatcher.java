package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.io.IOException;
import java.util.ArrayList;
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

  private record Point(double sum, Weight weight) {
    static final Comparator<Point> ORDER = Comparator.comparingDouble(Point::sum);

    static Point of(Weight weight) {
      return new Point(Arrays.stream(weight.sample().values).sum(), weight);
    }
  }

  /** The nearest candidate so far, and the distance of the next. */
  private static final class Nearest {
    private @Nullable Weight weight;
    private double distance = Double.POSITIVE_INFINITY;
    private double next = Double.POSITIVE_INFINITY;

    void offer(Weight candidate, double its) {
      next = Math.min(next, Math.max(distance, its));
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

    var bySizes = new HashMap<List<Long>, List<Point>>();
    distinctive(actual)
        .forEach(
            each ->
                bySizes.computeIfAbsent(each.sizes(), _ -> new ArrayList<>()).add(Point.of(each)));
    bySizes.values().forEach(points -> points.sort(Point.ORDER));
    var ofExpected = new LinkedHashMap<Weight, Nearest>();
    var ofActual = new HashMap<Weight, Nearest>();
    for (Weight weight : distinctive(expected)) {
      for (Point point : around(Point.of(weight), bySizes)) {
        double distance = weight.sample().distanceTo(point.weight.sample());
        if (distance <= GridSample.NEAR) {
          ofExpected.computeIfAbsent(weight, _ -> new Nearest()).offer(point.weight, distance);
          ofActual.computeIfAbsent(point.weight, _ -> new Nearest()).offer(weight, distance);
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

  private static List<Weight> distinctive(List<Weight> side) {
    return side.stream()
        .filter(each -> each.sample != null && each.sample().isDistinctive())
        .toList();
  }

  private static List<Point> around(Point origin, Map<List<Long>, List<Point>> bySizes) {
    List<Point> points = bySizes.getOrDefault(origin.weight.sizes(), List.of());
    int found = Collections.binarySearch(points, origin, Point.ORDER);
    int from = Math.max(0, Math.min(Math.abs(found) - WINDOW / 2, points.size() - WINDOW));
    return points.subList(from, Math.min(points.size(), from + WINDOW));
  }
}
