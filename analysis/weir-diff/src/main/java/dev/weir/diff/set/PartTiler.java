package dev.weir.diff.set;

import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorEntry.Numeric;
import dev.weir.diff.set.TensorEntry.Statistics;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Placement.Range;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Puts parts where their {@link Placement}s say that they lie, without reading them. */
final class PartTiler {
  /** A part, or what some ranges cut out of it. Statistics cannot be cut, and have no values. */
  private record Tile(Placement placement, @Nullable StoredTensor values) {}

  private static final Comparator<Range> RANGE_ORDER =
      Comparator.comparingLong(Range::start).thenComparingLong(Range::length);

  private PartTiler() {}

  /**
   * The whole that some parts fill.
   *
   * @throws IllegalArgumentException unless they hold each of its elements exactly once
   */
  static Numeric tile(List<TensorEntry> parts) {
    if (parts.isEmpty()) {
      throw new IllegalArgumentException("none of its parts was dumped");
    }
    parts.forEach(part -> requireFits(part, parts.getFirst().numeric()));
    Placement.Whole whole = placementOf(parts.getFirst()).whole();
    Numeric first = parts.getFirst().numeric();
    if (parts.size() == 1 && first.shape().equals(whole.shape())) {
      return first;
    }
    var tiles = new ArrayList<Tile>();
    for (TensorEntry part : parts) {
      StoredTensor values = part.content() instanceof Elements all ? all.values() : null;
      tiles.add(new Tile(placementOf(part), values));
    }
    boolean empty = Shapes.length(whole.shape()) == 0;
    StoredTensor joined = empty ? tiles.getFirst().values : join(tiles, whole.dividedShape(), 0);
    return joined == null
        ? new Statistics(first.type(), whole.shape(), summaryOf(parts))
        : new Elements(
            new ConcatenatedStorage(List.of(joined), 0)
                .tensor()
                .reinterpreted(first.type(), whole.shape()),
            null);
  }

  /** Joins tiles that hold the same indices of each earlier axis. */
  private static @Nullable StoredTensor join(List<Tile> tiles, List<Long> shape, int axis) {
    if (axis == shape.size()) {
      if (tiles.size() > 1) {
        throw new IllegalArgumentException("several of its parts hold the same elements");
      }
      return tiles.getFirst().values;
    }
    var slabs = new ArrayList<StoredTensor>();
    long end = 0;
    for (Map.Entry<Range, List<Tile>> slab : cut(tiles, axis, shape.get(axis)).entrySet()) {
      requireAdjacent(end, slab.getKey().start(), axis);
      end = slab.getKey().end();
      StoredTensor joined = join(slab.getValue(), shape, axis + 1);
      if (joined != null) {
        slabs.add(joined);
      }
    }
    requireAdjacent(end, shape.get(axis), axis);
    return switch (slabs.size()) {
      case 0 -> null;
      case 1 -> slabs.getFirst();
      default -> new ConcatenatedStorage(slabs, axis).tensor();
    };
  }

  /** The tiles' pieces, by the range of an axis that each holds. */
  private static Map<Range, List<Tile>> cut(List<Tile> tiles, int axis, long size) {
    var pieces = new TreeMap<Range, List<Tile>>(RANGE_ORDER);
    for (Tile tile : tiles) {
      long offset = 0;
      for (Range range : tile.placement.ranges().getOrDefault(axis, List.of(new Range(0, size)))) {
        if (range.length() > 0) {
          StoredTensor values =
              tile.values == null ? null : tile.values.narrowed(axis, offset, range.length());
          pieces
              .computeIfAbsent(range, _ -> new ArrayList<>())
              .add(new Tile(tile.placement, values));
        }
        offset += range.length();
      }
    }
    return pieces;
  }

  private static void requireAdjacent(long end, long next, int axis) {
    if (end != next) {
      throw new IllegalArgumentException(
          "%s the indices %s:%s of its axis %s"
              .formatted(
                  end < next ? "none of its parts holds" : "several of its parts hold",
                  Math.min(end, next),
                  Math.max(end, next),
                  axis));
    }
  }

  private static void requireFits(TensorEntry part, Numeric first) {
    Placement placement = placementOf(part);
    var shape = new ArrayList<>(placement.whole().dividedShape());
    placement
        .ranges()
        .forEach((axis, held) -> shape.set(axis, held.stream().mapToLong(Range::length).sum()));
    Numeric content = part.numeric();
    // PyTorch gives an empty shard any shape that has no elements.
    boolean bothEmpty = shape.contains(0L) && content.shape().contains(0L);
    if (!bothEmpty && !shape.equals(content.shape())) {
      throw new IllegalArgumentException(
          "rank %s's part has the shape %s, but is placed at %s"
              .formatted(part.position().rank(), content.shape(), placement.describeRanges()));
    }
    if (content.type() != first.type() || content.getClass() != first.getClass()) {
      throw new IllegalArgumentException(
          "its parts do not fit together: one is %s, and another %s"
              .formatted(kindOf(first), kindOf(content)));
    }
  }

  private static String kindOf(Numeric content) {
    return (content instanceof Statistics ? "the statistics of " : "") + content.type();
  }

  /** Signed sums are linear, so the shares of the parts add up to those of the whole. */
  private static Summary summaryOf(List<TensorEntry> parts) {
    Summary joined =
        ShardAssembler.summaryOfShards(parts.stream().map(TensorEntry::numeric).toList());
    var shares = new ArrayList<Placement.SignedSums>();
    for (TensorEntry part : parts) {
      Placement.SignedSums share = placementOf(part).share();
      if (share == null) {
        return joined;
      }
      shares.add(share);
    }
    return new Summary(
        joined.min(),
        joined.max(),
        joined.sum(),
        joined.norm(),
        shares.stream().mapToDouble(Placement.SignedSums::probe).sum(),
        joined.nonFinite(),
        null,
        shares.stream().map(Placement.SignedSums::sketch).reduce(Sketch::plus).orElse(null));
  }

  private static Placement placementOf(TensorEntry part) {
    return Objects.requireNonNull(Objects.requireNonNull(part.shard()).placement());
  }
}
