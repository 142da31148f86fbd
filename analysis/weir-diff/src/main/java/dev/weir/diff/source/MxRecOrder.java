package dev.weir.diff.source;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Provenance;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Adds mxRec's tensors to a set in execution order. Its files record no order, so a tensor is
 * placed by its phase of the step, and then by the order in which it was added.
 */
final class MxRecOrder {
  /** What happens in a step, in order. A step's checkpoint is taken before it runs. */
  enum Phase {
    CHECKPOINT,
    BATCH,
    LOOKUP,
    LOSS,
    UPDATE
  }

  private static final int PHASE_SHIFT = 40;

  private final TensorSet.Builder set;
  private final Map<TensorEntry.RunPosition, Integer> counts = new HashMap<>();

  MxRecOrder(TensorSet.Builder set) {
    this.set = set;
  }

  void add(
      String name,
      Phase phase,
      int step,
      @Nullable Integer rank,
      TensorEntry.Content content,
      Provenance provenance) {
    @SuppressWarnings("EnumOrdinal") // The phases are declared in their order.
    long start = (long) phase.ordinal() << PHASE_SHIFT;
    int count = counts.merge(new TensorEntry.RunPosition(step, rank, start), 1, Integer::sum);
    set.add(
        new TensorEntry(
            name, new TensorEntry.RunPosition(step, rank, start + count), content, provenance));
  }
}
