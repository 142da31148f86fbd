package dev.weir.diff.replica;

import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.Mesh;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Identifies the ranks that hold the same part of a tensor.
 *
 * @param coordinates along the dimensions of the mesh that are not replicated
 */
record ReplicaSet(Mesh mesh, Placement.Whole whole, List<Integer> coordinates) {
  /** Null unless PyTorch says that other ranks hold replicas of the part. */
  static @Nullable ReplicaSet of(@Nullable Shard shard) {
    Placement placement = shard == null ? null : shard.placement();
    if (shard == null || placement == null) {
      return null;
    }
    Mesh mesh = shard.layout().mesh();
    if (placement.whole().replicated().stream().allMatch(each -> mesh.size(each) == 1)) {
      return null;
    }
    return new ReplicaSet(
        mesh,
        placement.whole(),
        mesh.dimensions().stream()
            .filter(each -> !shard.isReplicated(each))
            .map(each -> mesh.coordinate(shard.device(), each))
            .toList());
  }

  /** The ranks of the whole mesh. */
  List<Integer> meshRanks() {
    return whole.members().isEmpty()
        ? IntStream.range(0, mesh.size()).boxed().toList()
        : whole.members();
  }

  /** What is equal for all the tensors on the same ranks. */
  List<Object> meshKey() {
    return List.of(mesh.size(), whole.members());
  }
}
