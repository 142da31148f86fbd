package dev.weir.diff.logical;

import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** Puts the tensors of all ranks and passes in the order in which one device would dump them. */
final class ExecutionOrder {
  /** The parts of a step. Backward runs through a pipeline's stages from the last to the first. */
  private enum Section {
    WEIGHTS,
    FORWARD,
    OUTPUT_GRADIENTS,
    GRADIENTS,
    OPTIMIZER,
    UPDATES
  }

  private record Visit(MergedTensor tensor, Iterator<MergedTensor> sources) {}

  private ExecutionOrder() {}

  static List<MergedTensor> of(List<MergedTensor> tensors, StagedRun staged, PartIndex index) {
    Comparator<TensorEntry> order = Comparator.comparingInt(Distribution::stepOf);
    if (staged.isPipeline()) {
      order =
          order
              .thenComparing(ExecutionOrder::sectionOf)
              .thenComparingInt(
                  each ->
                      sectionOf(each) == Section.OUTPUT_GRADIENTS
                          ? -staged.stageOf(each)
                          : staged.stageOf(each));
    }
    return sourcesFirst(
        tensors.stream()
            .sorted(
                Comparator.comparing(MergedTensor::anchor, order.thenComparing(TensorEntry.ORDER)))
            .toList(),
        index);
  }

  /**
   * Moves a tensor forward only where an earlier one was computed from it, as on a rank that calls
   * other modules than the first does.
   */
  private static List<MergedTensor> sourcesFirst(List<MergedTensor> tensors, PartIndex index) {
    var sorted = new ArrayList<MergedTensor>();
    Set<MergedTensor> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    var path = new ArrayDeque<Visit>();
    for (MergedTensor start : tensors) {
      if (seen.add(start)) {
        path.push(new Visit(start, index.sourcesOf(start).iterator()));
      }
      while (!path.isEmpty()) {
        Visit visit = path.getFirst();
        if (!visit.sources.hasNext()) {
          sorted.add(path.pop().tensor);
          continue;
        }
        MergedTensor source = visit.sources.next();
        if (seen.add(source)) {
          path.push(new Visit(source, index.sourcesOf(source).iterator()));
        }
      }
    }
    return sorted;
  }

  private static Section sectionOf(TensorEntry entry) {
    OperatorPhase phase = entry.provenance().phase();
    return switch (entry.provenance().role()) {
      case PARAMETER, BUFFER -> Section.WEIGHTS;
      case OUTPUT_GRADIENT -> Section.OUTPUT_GRADIENTS;
      case GRADIENT -> Section.GRADIENTS;
      case UPDATED -> Section.UPDATES;
      case STATE -> ModelTensors.includes(entry) ? Section.OPTIMIZER : Section.FORWARD;
      case TensorRole _ when phase == OperatorPhase.BACKWARD -> Section.OUTPUT_GRADIENTS;
      case TensorRole _ when phase == OperatorPhase.UPDATE -> Section.OPTIMIZER;
      case null, default -> Section.FORWARD;
    };
  }
}
