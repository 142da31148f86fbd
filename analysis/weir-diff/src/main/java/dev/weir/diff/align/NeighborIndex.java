package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * Finds the items whose tensors are nearest to given ones, without trying them all. Items of equal
 * shapes are sorted by a number that round-off hardly changes, and only those around the query's
 * number are measured.
 */
final class NeighborIndex {
  private static final int MEASURED_EACH_WAY = 64;

  /** An item, by its index in the list that was indexed. */
  record Neighbor(int index, double distance) {}

  private record Point(double coordinate, int index) {
    static final Comparator<Point> ORDER =
        Comparator.comparingDouble(Point::coordinate).thenComparingInt(Point::index);
  }

  private final TensorDistance distance;
  private final List<List<TensorEntry>> items;
  private final Map<List<List<Long>>, NavigableSet<Point>> byShapes = new HashMap<>();

  NeighborIndex(List<List<TensorEntry>> items, TensorDistance distance) throws IOException {
    this.distance = distance;
    this.items = items;
    distance.prepare(items.stream().flatMap(List::stream).toList());
    for (int i = 0; i < items.size(); i++) {
      pointsLike(items.get(i)).add(new Point(coordinateOf(items.get(i)), i));
    }
  }

  /** The items that have every tensor within a distance: the nearest first, then the earliest. */
  List<Neighbor> within(double limit, List<TensorEntry> query) throws IOException {
    NavigableSet<Point> points = pointsLike(query);
    if (points.isEmpty()) {
      return List.of();
    }
    var origin = new Point(coordinateOf(query), -1);
    var found = new ArrayList<Neighbor>();
    for (NavigableSet<Point> side :
        List.of(points.tailSet(origin, true), points.headSet(origin, false).descendingSet())) {
      // A stream would count the whole of a sorted set's view before it starts.
      var nearest = side.iterator();
      for (int i = 0; i < MEASURED_EACH_WAY && nearest.hasNext(); i++) {
        int index = nearest.next().index;
        double largest = 0;
        for (int slot = 0; slot < query.size() && largest <= limit; slot++) {
          largest =
              Math.max(largest, distance.between(query.get(slot), items.get(index).get(slot)));
        }
        if (largest <= limit) {
          found.add(new Neighbor(index, largest));
        }
      }
    }
    found.sort(Comparator.comparingDouble(Neighbor::distance).thenComparingInt(Neighbor::index));
    return found;
  }

  void remove(int index) throws IOException {
    pointsLike(items.get(index)).remove(new Point(coordinateOf(items.get(index)), index));
  }

  private NavigableSet<Point> pointsLike(List<TensorEntry> tensors) {
    return byShapes.computeIfAbsent(
        tensors.stream().map(each -> each.numeric().shape()).toList(),
        _ -> new TreeSet<>(Point.ORDER));
  }

  private double coordinateOf(List<TensorEntry> tensors) throws IOException {
    double total = 0;
    for (TensorEntry tensor : tensors) {
      Summary summary = distance.summaryOf(tensor);
      if (summary.sum() != null && summary.norm() != null && summary.norm() > 0) {
        total += summary.sum().real() / summary.norm();
      }
    }
    return total;
  }
}
