package dev.weir.diff.join;

import dev.weir.diff.join.LogicalTensor.Region;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.set.ShardAssembler;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorEntry.Numeric;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Values that are joined from some of a tensor's dumps, or from all. Nothing is read to make one.
 *
 * @param regions which rank computed which elements; empty if that is not known
 */
record TensorBlock(Numeric content, List<Region> regions) {
  static TensorBlock of(TensorEntry entry) {
    List<Long> shape = entry.numeric().shape();
    var all = new Region(StepLayout.rankOf(entry), Collections.nCopies(shape.size(), 0L), shape);
    return new TensorBlock(entry.numeric(), List.of(all));
  }

  /** Joins blocks that {@link #fitAlong} an axis. */
  static TensorBlock concatenate(List<TensorBlock> blocks, int axis) {
    var regions = new ArrayList<Region>();
    long offset = 0;
    for (TensorBlock block : blocks) {
      for (Region region : block.regions) {
        long start = offset + region.start().get(axis);
        regions.add(new Region(region.rank(), with(region.start(), axis, start), region.shape()));
      }
      offset += block.shape().get(axis);
    }
    return new TensorBlock(ShardAssembler.concatenate(contents(blocks), axis), regions);
  }

  /** Adds up blocks that {@link #areAlike}. */
  static TensorBlock sum(List<TensorBlock> blocks) {
    return new TensorBlock(ShardAssembler.sum(contents(blocks)), List.of());
  }

  /** Whether the blocks have one type and shape. */
  static boolean areAlike(List<TensorBlock> blocks) {
    TensorBlock first = blocks.getFirst();
    return blocks.stream().allMatch(each -> each.isLike(first, each.shape()));
  }

  /** Whether the blocks have one type, and their shapes differ along this axis at most. */
  static boolean fitAlong(List<TensorBlock> blocks, int axis) {
    TensorBlock first = blocks.getFirst();
    return blocks.stream()
        .allMatch(
            each ->
                axis < each.shape().size()
                    && each.isLike(first, with(each.shape(), axis, first.shape().get(axis))));
  }

  /** Whether the blocks hold the same bits. */
  static boolean areEqual(List<TensorBlock> blocks) throws IOException {
    if (blocks.size() == 1 || !areAlike(blocks)) {
      return blocks.size() == 1;
    }
    TensorBlock first = blocks.getFirst();
    if (first.hasElements()) {
      PairSample sample = PairSample.of(first.values(), blocks.getLast().values());
      if (!Arrays.equals(sample.expected(), sample.actual())) {
        return false;
      }
    }
    String checksum = first.summary().checksum();
    for (TensorBlock other : blocks.subList(1, blocks.size())) {
      if (checksum == null || !checksum.equals(other.summary().checksum())) {
        return false;
      }
    }
    return true;
  }

  /** A copy of a shape or an index with another value along one axis. */
  static List<Long> with(List<Long> sizes, int axis, long size) {
    var copy = new ArrayList<>(sizes);
    copy.set(axis, size);
    return copy;
  }

  List<Long> shape() {
    return content.shape();
  }

  long length() {
    return Shapes.length(shape());
  }

  boolean hasElements() {
    return content instanceof Elements elements && elements.keys() == null;
  }

  /** Its elements, which it must have. */
  StoredTensor values() {
    return ((Elements) content).values();
  }

  Summary summary() throws IOException {
    return content.statistics(_ -> {}).summary();
  }

  TensorBlock times(double factor) {
    return factor == 1 ? this : new TensorBlock(ShardAssembler.scale(content, factor), regions);
  }

  private boolean isLike(TensorBlock other, List<Long> shape) {
    return content.type() == other.content.type()
        && content.getClass() == other.content.getClass()
        && shape.equals(other.shape());
  }

  private static List<Numeric> contents(List<TensorBlock> blocks) {
    return blocks.stream().map(TensorBlock::content).toList();
  }
}
