package dev.weir.diff.assess;

import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Follows each parameter of one run through the steps, as its tensors are met in order. */
final class ParameterHistory {
  /** The latest tensors of one parameter. */
  static final class Parameter {
    final String name;

    /** Its value at the start of the step, or after the latest update. */
    @Nullable TensorNode value;

    @Nullable TensorNode gradient;

    /** The gradient as the optimizer saw it, if the program changed it after backward. */
    @Nullable TensorNode applied;

    final Map<String, TensorNode> state = new LinkedHashMap<>();

    private Parameter(String name) {
      this.name = name;
    }
  }

  private record Key(@Nullable Integer rank, String name) {}

  private final Side side;
  private final Map<Key, Parameter> parameters = new HashMap<>();

  ParameterHistory(Side side) {
    this.side = side;
  }

  /** The parameter that a value, a gradient, an update or a piece of state belongs to. */
  Parameter of(TensorNode node) {
    String name = TensorNames.withoutCounters(node.entry(side).name());
    String owner =
        node.role == TensorRole.STATE && TensorNames.isOptimizerState(name)
            ? TensorNames.ownerOfState(name)
            : TensorNames.baseOf(name);
    return parameters.computeIfAbsent(
        new Key(node.entry(side).position().rank(), owner), _ -> new Parameter(owner));
  }

  /** Notes a tensor, after it has been judged. */
  void add(TensorNode node) {
    if (!node.isIn(side)) {
      return;
    }
    String name = TensorNames.withoutCounters(node.entry(side).name());
    if (node.isModelState() || node.role == TensorRole.UPDATED) {
      Parameter parameter = of(node);
      parameter.value = node;
      parameter.gradient = null;
      parameter.applied = null;
      parameter.state.clear();
    } else if (node.role == TensorRole.GRADIENT) {
      of(node).gradient = node;
    } else if (node.role == TensorRole.STATE && TensorNames.isAppliedGradient(name)) {
      of(node).applied = node;
    } else if (node.role == TensorRole.STATE && TensorNames.isOptimizerState(name)) {
      of(node).state.put(name, node);
    }
  }

  /** The tensor's value in the step just before, if that was dumped. */
  @Nullable TensorNode previousValue(TensorNode node) {
    TensorNode value = of(node).value;
    Integer step = node.step();
    boolean adjacent = value != null && step != null && Objects.equals(value.step(), step - 1);
    return adjacent ? value : null;
  }
}
