package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorEntry.Statistics;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes entries that keep a tensor's name and provenance, and show its values in another shape. */
final class TensorViews {
  private TensorViews() {}

  /** The transpose of a matrix. Of statistics, it keeps those that do not depend on the order. */
  static TensorEntry transposed(TensorEntry entry) {
    if (entry.content() instanceof Elements elements) {
      return withContent(entry, new Elements(elements.values().transposed(), null));
    }
    var stored = (Statistics) entry.content();
    Summary old = stored.summary();
    var summary =
        new Summary(old.min(), old.max(), old.sum(), old.norm(), null, old.nonFinite(), null);
    return withContent(
        entry,
        new Statistics(stored.type(), stored.shape().reversed(), summary, stored.ofMagnitudes()));
  }

  /** A dumped tensor's elements in another shape. The entry must not itself be a view. */
  static TensorEntry reshaped(TensorEntry entry, List<Long> shape) {
    if (entry.content() instanceof Elements elements) {
      return withContent(
          entry, new Elements(elements.values().reinterpreted(elements.type(), shape), null));
    }
    var stored = (Statistics) entry.content();
    return withContent(
        entry, new Statistics(stored.type(), shape, stored.summary(), stored.ofMagnitudes()));
  }

  /** The last indices along an axis, or null if only statistics were stored. */
  static @Nullable TensorEntry last(TensorEntry entry, int axis, long count) {
    if (!(entry.content() instanceof Elements elements)) {
      return null;
    }
    long start = elements.shape().get(axis) - count;
    return withContent(entry, new Elements(elements.values().narrowed(axis, start, count), null));
  }

  /** Whether one shape is the other with adjacent axes merged, as {@code [6, 4]} is of 2, 3, 4. */
  static boolean differByMergedAxes(List<Long> one, List<Long> other) {
    Set<Long> ends = axisEnds(one);
    Set<Long> otherEnds = axisEnds(other);
    return Shapes.length(one) == Shapes.length(other)
        && (ends.containsAll(otherEnds) || otherEnds.containsAll(ends));
  }

  private static Set<Long> axisEnds(List<Long> shape) {
    var ends = new HashSet<>(Set.of(1L));
    long product = 1;
    for (long size : shape) {
      product *= size;
      ends.add(product);
    }
    return ends;
  }

  private static TensorEntry withContent(TensorEntry entry, TensorEntry.Content content) {
    return new TensorEntry(
        entry.name(), entry.alias(), entry.position(), content, entry.provenance(), entry.shard());
  }
}
