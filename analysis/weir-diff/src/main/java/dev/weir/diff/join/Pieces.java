package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pieces in which one run computed one tensor of a step.
 *
 * @param name its name in a run that has one pass
 * @param pieces for each data-parallel rank, and within that for each pass: the dumps of the ranks
 *     that worked on those rows. Only under tensor parallelism are there several
 * @param calls how often each piece has a tensor of this kind, or {@link #IRREGULAR}
 * @param spansPasses whether its count does not divide among the passes, so that each piece is all
 *     of a rank's rows
 */
record Pieces(String name, List<List<TensorEntry>> pieces, int calls, boolean spansPasses) {
  /** Some ranks have it more often than others. */
  static final int IRREGULAR = -1;

  /** All the dumped tensors. */
  List<TensorEntry> parts() {
    return pieces.stream().flatMap(List::stream).toList();
  }

  TensorEntry first() {
    return pieces.getFirst().getFirst();
  }

  @Nullable TensorRole role() {
    return first().provenance().role();
  }

  boolean isGradient() {
    return role() == TensorRole.OUTPUT_GRADIENT;
  }

  /** Whether it is what a model returns. */
  boolean isModelOutput() {
    return role() == TensorRole.OUTPUT && "".equals(first().provenance().module());
  }

  /** Whether a module or the loss reads it, and no dumped tensor is known to have led to it. */
  boolean isData() {
    Provenance provenance = first().provenance();
    Lineage lineage = provenance.lineage();
    return (provenance.role() == TensorRole.INPUT || provenance.isState())
        && (lineage == null
            || lineage.sources().stream().allMatch(source -> source.name().contains("::")));
  }

  /** Whether one rank computed all of it at once. */
  boolean isSingle() {
    return pieces.size() == 1 && pieces.getFirst().size() == 1 && first().shard() == null;
  }
}
