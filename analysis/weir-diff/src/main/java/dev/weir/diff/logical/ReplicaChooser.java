package dev.weir.diff.logical;

import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Picks the replica that stands for a tensor. Of replicas that differ it takes the one furthest
 * from the other run, so that a wrong one never hides behind a right one.
 */
final class ReplicaChooser {
  private ReplicaChooser() {}

  /**
   * The replica, or an incomplete one if none can stand for the tensor.
   *
   * @param counterpart the other run's tensor of the same name, if it has one
   * @return null if there are no replicas
   */
  static @Nullable Replica choose(List<Replica> replicas, @Nullable Replica counterpart)
      throws IOException {
    for (Replica replica : replicas) {
      if (!replica.isComplete() || replicas.size() == 1) {
        return replica;
      }
    }
    if (replicas.isEmpty()) {
      return null;
    }
    Replica first = replicas.getFirst();
    if (first.parts().getFirst().name().contains("_flat_param")) {
      return incomplete(
          first, "FSDP has flattened its parameters, as it does without `use_orig_params=True`");
    }
    Replica reference = counterpart != null && counterpart.isComplete() ? counterpart : null;
    if (reference != null
        && first.parts().getFirst().shard() == null
        && Replica.cutAxis(first.content().shape(), reference.content().shape()) >= 0) {
      return incomplete(first, "each rank holds a piece of it, and the dump does not say which");
    }
    var values = new ArrayList<Fingerprint>();
    for (Replica replica : replicas) {
      values.add(replica.fingerprint());
    }
    if (values.stream().allMatch(values.getFirst()::equals)) {
      return first;
    }
    if (reference == null || !reference.content().shape().equals(first.content().shape())) {
      return incomplete(
          first,
          "its ranks hold different values, and the other run has none to compare them with");
    }
    return replicas.get(indexOfFurthest(values, reference.fingerprint()));
  }

  private static int indexOfFurthest(List<Fingerprint> values, Fingerprint target) {
    int furthest = 0;
    for (int i = 1; i < values.size(); i++) {
      if (values.get(i).distanceFrom(target) > values.get(furthest).distanceFrom(target)) {
        furthest = i;
      }
    }
    return furthest;
  }

  private static Replica incomplete(Replica sample, String reason) {
    TensorEntry.Numeric content = sample.content();
    return new Replica(
        new TensorEntry.Incomplete(content.type(), content.shape(), reason), sample.parts());
  }
}
