package dev.weir.diff.logical;

import dev.weir.diff.join.LogicalTensor.Region;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Finds the ranks whose replicas or pieces of a tensor hold its error. */
final class RankBlame {
  /** A rank whose error is this many times below the largest has only round-off beside it. */
  private static final double CLEARLY_SMALLER = 8;

  private RankBlame() {}

  /** Those ranks, or none if the error is on all ranks alike or cannot be placed. */
  static List<Integer> of(MergedTensor tensor, TensorEntry own, TensorEntry reference)
      throws IOException {
    List<Integer> byRegion = worst(errorsOfRegions(tensor, own, reference));
    return byRegion.isEmpty() ? worst(errorsOfReplicas(tensor, own, reference)) : byRegion;
  }

  private static Map<Integer, Double> errorsOfReplicas(
      MergedTensor tensor, TensorEntry own, TensorEntry reference) throws IOException {
    var errors = new TreeMap<Integer, Double>();
    List<Replica> replicas =
        tensor.replicas().isEmpty() ? wholeParts(tensor, own) : tensor.replicas();
    if (replicas.size() > 1) {
      Fingerprint target = Fingerprint.of(reference.numeric());
      for (Replica replica : replicas) {
        double error = replica.fingerprint().distanceFrom(target);
        replica.ranks().forEach(rank -> errors.merge(rank, error, Math::max));
      }
    }
    return errors;
  }

  /** The copies of an activation that each rank computes in full, as under tensor parallelism. */
  private static List<Replica> wholeParts(MergedTensor tensor, TensorEntry own) {
    List<Long> shape = own.numeric().shape();
    List<TensorEntry> parts = tensor.tensor().parts();
    return !shape.isEmpty() && parts.stream().allMatch(part -> part.numeric().shape().equals(shape))
        ? Replica.allOf(parts).stream().filter(Replica::isComplete).toList()
        : List.of();
  }

  private static Map<Integer, Double> errorsOfRegions(
      MergedTensor tensor, TensorEntry own, TensorEntry reference) throws IOException {
    var errors = new TreeMap<Integer, Double>();
    if (own.content() instanceof Elements values
        && reference.content() instanceof Elements targets
        && values.shape().equals(targets.shape())) {
      for (Region region : tensor.tensor().regions()) {
        if (Shapes.length(region.shape()) > 0) {
          double error = blockOf(values, region).distanceFrom(blockOf(targets, region));
          errors.merge(region.rank(), error, Math::max);
        }
      }
    }
    return errors;
  }

  private static Fingerprint blockOf(Elements whole, Region region) throws IOException {
    StoredTensor block = whole.values();
    for (int axis = 0; axis < region.shape().size(); axis++) {
      block = block.narrowed(axis, region.start().get(axis), region.shape().get(axis));
    }
    return Fingerprint.of(new Elements(block, null));
  }

  private static List<Integer> worst(Map<Integer, Double> errors) {
    double largest = errors.values().stream().reduce(0.0, Math::max);
    List<Integer> ranks =
        errors.entrySet().stream()
            .filter(each -> each.getValue() >= largest / CLEARLY_SMALLER)
            .map(Map.Entry::getKey)
            .toList();
    return ranks.size() == errors.size() ? List.of() : ranks;
  }
}
