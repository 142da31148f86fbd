package dev.weir.diff.join;

import dev.weir.diff.set.ShardedTensor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * One way to join the dumps of the ranks that work on the same rows. Under tensor parallelism a
 * plain tensor does not say whether it is a replica, a slice or a partial sum, so the other run's
 * tensor decides among these.
 *
 * @param blocks one for each piece of the batch
 */
record PeerJoin(Kind kind, List<TensorBlock> blocks) {
  /** In order of preference. */
  enum Kind {
    /** A single dump, equal replicas, or shards that have a layout. */
    WHOLE,
    SLICES,
    PARTIAL_SUMS,
    /** One of several dumps that have the same shape, and are not equal. */
    ONE_REPLICA
  }

  /** The ways that the tensor's shapes and types allow. None, if it lacks a shard. */
  static List<PeerJoin> of(Pieces tensor) throws IOException {
    if (!tensor.parts().stream().allMatch(part -> part.content() instanceof TensorEntry.Numeric)) {
      return List.of();
    }
    if (tensor.parts().stream().allMatch(part -> part.shard() != null)) {
      return ofShards(tensor);
    }
    List<List<TensorBlock>> pieces =
        tensor.pieces().stream()
            .map(peers -> peers.stream().map(TensorBlock::of).toList())
            .toList();
    var joins = new ArrayList<PeerJoin>();
    boolean equal = areReplicas(pieces);
    if (equal) {
      joins.add(of(Kind.WHOLE, pieces, List::getFirst));
    }
    int peers = pieces.getFirst().size();
    if (peers == 1
        || !pieces.stream()
            .allMatch(
                each -> each.size() == peers && each.stream().allMatch(TensorBlock::hasElements))) {
      return joins;
    }
    for (int last = pieces.getFirst().getFirst().shape().size() - 1; last >= 0; last--) {
      int axis = last;
      if (pieces.stream().allMatch(each -> TensorBlock.fitAlong(each, axis))) {
        joins.add(of(Kind.SLICES, pieces, each -> TensorBlock.concatenate(each, axis)));
      }
    }
    if (!equal && pieces.stream().allMatch(TensorBlock::areAlike)) {
      // What a model returns must be complete.
      if (!tensor.isModelOutput()) {
        joins.add(of(Kind.PARTIAL_SUMS, pieces, TensorBlock::sum));
      }
      joins.addAll(eachReplica(pieces));
    }
    return joins;
  }

  private static List<PeerJoin> eachReplica(List<List<TensorBlock>> pieces) {
    return IntStream.range(0, pieces.stream().mapToInt(List::size).max().orElse(0))
        .mapToObj(peer -> of(Kind.ONE_REPLICA, pieces, each -> each.get(peer % each.size())))
        .toList();
  }

  private static PeerJoin of(
      Kind kind, List<List<TensorBlock>> pieces, Function<List<TensorBlock>, TensorBlock> join) {
    return new PeerJoin(kind, pieces.stream().map(join).toList());
  }

  private static boolean areReplicas(List<List<TensorBlock>> pieces) throws IOException {
    for (List<TensorBlock> peers : pieces) {
      if (!TensorBlock.areEqual(peers)) {
        return false;
      }
    }
    return true;
  }

  /** A mesh that spans the data-parallel ranks too makes one piece of all of theirs. */
  private static List<PeerJoin> ofShards(Pieces tensor) throws IOException {
    var meshes = new LinkedHashMap<List<Integer>, List<TensorEntry>>();
    var passes = new HashMap<Integer, Integer>();
    for (TensorEntry part : tensor.parts()) {
      int pass = passes.merge(StepLayout.rankOf(part), 1, Integer::sum);
      List<Integer> key = List.of(Objects.requireNonNull(part.shard()).rankOf(0), pass);
      meshes.computeIfAbsent(key, _ -> new ArrayList<>()).add(part);
    }
    var pieces = new ArrayList<List<TensorBlock>>();
    for (List<TensorEntry> shards : meshes.values()) {
      List<TensorBlock> replicas =
          ShardedTensor.of(shards).eachReplica().stream()
              .map(each -> new TensorBlock(each.entry().numeric(), List.of()))
              .toList();
      if (replicas.getFirst().content() instanceof TensorEntry.Incomplete) {
        return List.of();
      }
      pieces.add(replicas);
    }
    // A layout only claims that its replicas are equal.
    boolean differ =
        tensor.role() == TensorRole.OUTPUT
            && pieces.stream().flatMap(List::stream).allMatch(TensorBlock::hasElements)
            && !areReplicas(pieces);
    return differ ? eachReplica(pieces) : List.of(of(Kind.WHOLE, pieces, List::getFirst));
  }
}
