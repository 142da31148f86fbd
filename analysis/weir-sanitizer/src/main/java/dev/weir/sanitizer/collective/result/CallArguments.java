package dev.weir.sanitizer.collective.result;

import dev.weir.trace.RankEvent.Operand;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of a collective, a send or a receive. Whatever is null or empty is unknown, or does
 * not apply.
 *
 * @param peer the other end of a send or a receive
 */
public record CallArguments(
    @Nullable String reduction,
    @Nullable Integer root,
    @Nullable Integer peer,
    long tag,
    List<EqualTensors> inputs,
    List<EqualTensors> outputs) {
  /** For a call that has none. */
  public static final CallArguments NONE =
      new CallArguments(null, null, null, 0, List.of(), List.of());

  /** Copies the lists. */
  public CallArguments {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
  }

  /**
   * Tensors in a row that have one type and shape, as an all-gather's outputs for every rank have.
   */
  public record EqualTensors(Operand tensor, int count) {
    /** Counts the equal neighbours in a list. */
    public static List<EqualTensors> in(List<Operand> tensors) {
      var runs = new ArrayList<EqualTensors>();
      for (Operand tensor : tensors) {
        boolean repeats = !runs.isEmpty() && runs.getLast().tensor.equals(tensor);
        runs.add(new EqualTensors(tensor, repeats ? runs.removeLast().count + 1 : 1));
      }
      return runs;
    }
  }
}
