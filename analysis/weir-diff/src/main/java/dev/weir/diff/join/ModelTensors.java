package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;

/** Tells the tensors that belong to a model's weights from those that depend on the batch. */
public final class ModelTensors {
  private ModelTensors() {}

  /** Whether it is a parameter or a buffer, or a parameter's gradient, update or state. */
  public static boolean includes(TensorEntry entry) {
    return switch (entry.provenance().role()) {
      case PARAMETER, BUFFER, GRADIENT, UPDATED -> true;
      case STATE -> entry.name().contains(".state.") || isAppliedGradient(entry);
      case null, default -> false;
    };
  }

  /** Whether it is a gradient as the optimizer saw it, after the program had changed it. */
  public static boolean isAppliedGradient(TensorEntry entry) {
    return entry.provenance().isState() && entry.name().contains(".grad.applied");
  }
}
