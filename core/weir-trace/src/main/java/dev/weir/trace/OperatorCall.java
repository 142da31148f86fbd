package dev.weir.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One call of an operator or a kernel, with the ranges of what it read and wrote.
 *
 * @param module the path of the module that it ran in, which is empty for the model itself. In the
 *     backward pass, this and {@code site} are those of the forward call
 * @param step the training step, counted from 1
 * @param node in the backward pass, the name of autograd's node, such as {@code SqrtBackward0}
 * @param site its call stack, innermost frame first
 */
public record OperatorCall(
    String name,
    @Nullable String module,
    @Nullable Long step,
    @Nullable Phase phase,
    @Nullable String node,
    List<String> site,
    List<ValueRange> inputs,
    List<ValueRange> outputs) {
  /** Copies the lists. */
  public OperatorCall {
    site = List.copyOf(site);
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
  }

  /** A part of a training step. */
  public enum Phase {
    FORWARD,
    BACKWARD,
    UPDATE;

    /** The name in a trace. */
    @Override
    public String toString() {
      return WireNames.of(this);
    }
  }
}
