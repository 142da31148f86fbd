package dev.weir.diff.logical;

import dev.weir.diff.join.LogicalTensor;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import java.util.List;
import java.util.stream.Stream;

/**
 * A tensor of a logical run, with what is needed to tell which rank is behind a difference.
 *
 * @param replicas its copies, if it belongs to the model; the tensor's content is one of them
 * @param isApplied whether it is a gradient that has the values which the optimizer saw, and not
 *     those that backward left
 */
record MergedTensor(LogicalTensor tensor, List<Replica> replicas, boolean isApplied) {
  static MergedTensor of(LogicalTensor tensor) {
    return new MergedTensor(tensor, List.of(), false);
  }

  String name() {
    return tensor.name();
  }

  /** The part that gives it its role, its module and its place in the step. */
  TensorEntry anchor() {
    return tensor.parts().getFirst();
  }

  int step() {
    return Distribution.stepOf(anchor());
  }

  boolean isLeftOut() {
    return tensor.content() == null;
  }

  /**
   * The parts whose lineage is its own. Clipping makes an applied gradient depend on every other
   * one, whose errors would then excuse its own.
   */
  List<TensorEntry> computedParts() {
    return isApplied
        ? tensor.parts().stream().filter(each -> !each.provenance().isState()).toList()
        : tensor.parts();
  }

  /** Whether its values are those of a gradient that was scaled by a norm. */
  boolean isClipped() {
    return clippings().findAny().isPresent();
  }

  /** The lineage of each rank's clipping, if it is clipped. */
  Stream<Lineage> clippings() {
    return tensor.parts().stream()
        .filter(part -> isApplied && ModelTensors.isAppliedGradient(part))
        .flatMap(part -> Stream.ofNullable(part.provenance().lineage()))
        .filter(lineage -> lineage.operators().stream().anyMatch(ModelParts::takesNorm));
  }

  List<Integer> ranks() {
    return tensor.parts().stream().map(Distribution::rankOf).distinct().sorted().toList();
  }

  MergedTensor leftOut(String why) {
    return of(LogicalTensor.leftOut(name(), tensor.parts(), why));
  }
}
