package dev.weir.diff.logical;

import static java.util.stream.Collectors.toSet;

import dev.weir.diff.join.LogicalTensor.Region;
import dev.weir.diff.set.ShardAssembler;
import dev.weir.diff.set.ShardedTensor;
import dev.weir.diff.set.ShardedTensor.ShardGroup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.Numeric;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Shard;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One whole copy of a tensor, which one rank holds or several hold in shards.
 *
 * @param parts what those ranks dumped of it
 */
record Replica(Numeric content, List<TensorEntry> parts) {
  /** The copies that all ranks' dumps of one tensor make up. A plain tensor is one by itself. */
  static List<Replica> allOf(List<TensorEntry> parts) {
    var replicas = new ArrayList<Replica>();
    var byMesh = new LinkedHashMap<List<Integer>, List<TensorEntry>>();
    for (TensorEntry part : parts) {
      Shard shard = part.shard();
      if (shard == null || isWhole(shard)) {
        replicas.add(new Replica(part.numeric(), List.of(part)));
      } else {
        List<Integer> mesh = List.of(shard.rankOf(0), shard.layout().mesh().size());
        byMesh.computeIfAbsent(mesh, _ -> new ArrayList<>()).add(part);
      }
    }
    for (List<TensorEntry> shards : byMesh.values()) {
      ShardedTensor tensor = ShardedTensor.of(shards);
      // A rank whose part is empty need not dump it.
      Set<Integer> dumped =
          tensor.eachShard().stream().map(each -> each.devices().getFirst()).collect(toSet());
      for (ShardGroup group : tensor.eachReplica()) {
        Numeric whole = group.entry().numeric();
        replicas.add(
            new Replica(
                whole,
                whole instanceof TensorEntry.Incomplete
                    ? shards
                    : group.devices().stream()
                        .filter(dumped::contains)
                        .map(tensor::shardOf)
                        .toList()));
      }
    }
    return replicas;
  }

  /**
   * Concatenates plain tensors in the order of their ranks, as a program that shards by hand is
   * likely to mean them.
   *
   * @return null unless that gives the shape
   */
  static @Nullable Replica concatenated(List<Replica> pieces, List<Long> shape) {
    int axis = cutAxis(pieces.getFirst().content.shape(), shape);
    boolean fits =
        axis >= 0
            && pieces.stream()
                .allMatch(
                    each ->
                        each.content instanceof TensorEntry.Elements
                            && each.content.type() == pieces.getFirst().content.type()
                            && cutAxis(each.content.shape(), shape) == axis)
            && pieces.stream().mapToLong(each -> each.content.shape().get(axis)).sum()
                == shape.get(axis);
    return fits
        ? new Replica(
            ShardAssembler.concatenate(pieces.stream().map(Replica::content).toList(), axis),
            pieces.stream().flatMap(each -> each.parts.stream()).toList())
        : null;
  }

  /** The only axis along which a piece is shorter than the whole, or -1. */
  static int cutAxis(List<Long> piece, List<Long> whole) {
    int[] axes =
        IntStream.range(0, piece.size() == whole.size() ? piece.size() : 0)
            .filter(axis -> !piece.get(axis).equals(whole.get(axis)))
            .toArray();
    return axes.length == 1 && piece.get(axes[0]) < whole.get(axes[0]) ? axes[0] : -1;
  }

  boolean isComplete() {
    return !(content instanceof TensorEntry.Incomplete);
  }

  List<Integer> ranks() {
    return parts.stream().map(Distribution::rankOf).toList();
  }

  Fingerprint fingerprint() throws IOException {
    return Fingerprint.of(content);
  }

  /** The blocks that each rank holds, as far as the layouts say. */
  List<Region> regions() {
    var regions = new ArrayList<Region>();
    for (TensorEntry part : parts) {
      Placement placement = part.shard() == null ? null : part.shard().placement();
      if (placement == null || placement.whole().flat()) {
        return List.of();
      }
      List<Long> shape = content.shape();
      List<Region> blocks =
          List.of(
              new Region(Distribution.rankOf(part), Collections.nCopies(shape.size(), 0L), shape));
      for (int axis : placement.ranges().keySet()) {
        List<Placement.Range> ranges = Objects.requireNonNull(placement.ranges().get(axis));
        blocks =
            blocks.stream()
                .flatMap(block -> ranges.stream().map(range -> narrowed(block, axis, range)))
                .toList();
      }
      regions.addAll(blocks);
    }
    return regions;
  }

  private static Region narrowed(Region block, int axis, Placement.Range range) {
    var start = new ArrayList<>(block.start());
    var shape = new ArrayList<>(block.shape());
    start.set(axis, range.start());
    shape.set(axis, range.length());
    return new Region(block.rank(), start, shape);
  }

  private static boolean isWhole(Shard shard) {
    return shard.layout().mesh().dimensions().stream().allMatch(shard::isReplicated);
  }
}
