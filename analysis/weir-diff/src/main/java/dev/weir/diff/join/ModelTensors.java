package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;

/** Tells the tensors that belong to a model's weights from those that depend on the batch. */
public final class ModelTensors {
  private ModelTensors() {}

  /** Whether it is a parameter or a buffer, or a parameter's gradient, update or state. */
  public static boolean includes(TensorEntry entry) {
    return switch (entry.provenance().role()) {
      case PARAMETER, BUFFER, GRADIENT, UPDATED -> true;
      case STATE -> TensorNames.isOptimizerState(entry.name()) || isAppliedGradient(entry);
      case null, default -> false;
    };
  }

  /** Whether it is a gradient as the optimizer saw it, after the program had changed it. */
  public static boolean isAppliedGradient(TensorEntry entry) {
    return entry.provenance().isState() && TensorNames.isAppliedGradient(entry.name());
  }
}
