package dev.weir.diff.assess;

import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the two runs' set-ups say about a tensor. */
final class RunSettings {
  private final RunSetup expected;
  private final RunSetup actual;
  private final List<SetupDifference> changesOfResult;

  RunSettings(RunSetup expected, RunSetup actual, List<SetupDifference> differences) {
    this.expected = expected;
    this.actual = actual;
    changesOfResult = differences.stream().filter(each -> each.effect() == Effect.RESULT).toList();
  }

  double lossScale(TensorNode node, Side side) {
    return setupOf(node, side).lossScale();
  }

  /** The coarsest format that autocast or TF32 allows in the tensor's step. */
  FloatFormat allowedFormat(TensorNode node) {
    FloatFormat format = FloatFormat.EXACT;
    for (Side side : node.derivations.keySet()) {
      format =
          format.coarser(FloatFormat.named(setupOf(node, side).coarsestPrecision().orElse(null)));
    }
    return format;
  }

  /** An attribute that changes what is computed, of a module that computed this tensor. */
  Optional<SetupDifference> changedAttribute(TensorNode node) {
    Lineage lineage = node.lineage();
    return changesOfResult.stream()
        .filter(each -> each.kind() == Kind.MODULE_ATTRIBUTE && each.owner() != null)
        .filter(each -> hasBegun(each, node))
        .filter(
            each ->
                (lineage == null || lineage.partial())
                    ? node.role == TensorRole.OUTPUT && Objects.equals(node.module, each.owner())
                    : lineage.modules().contains(each.owner()))
        .findFirst();
  }

  /** A hyperparameter or a piece of optimizer state that changes this parameter's update. */
  Optional<SetupDifference> changedOptimizer(TensorNode updated, String parameter) {
    String group =
        setupOf(updated, Side.EXPECTED).groupOf(parameter).map(Object::toString).orElse(parameter);
    return changesOfResult.stream()
        .filter(each -> each.kind() == Kind.HYPERPARAMETER || each.kind() == Kind.OPTIMIZER_STATE)
        .filter(each -> hasBegun(each, updated))
        .filter(each -> group.equals(each.owner()) || parameter.equals(each.owner()))
        .findFirst();
  }

  /** A hyperparameter that two checkpoints hold different values of. */
  @Nullable SetupDifference changedInCheckpoint() {
    return changesOfResult.stream().filter(each -> each.step() == null).findFirst().orElse(null);
  }

  private static boolean hasBegun(SetupDifference difference, TensorNode node) {
    Integer step = node.step();
    return difference.step() == null || step == null || difference.step() <= step;
  }

  private StepSetup setupOf(TensorNode node, Side side) {
    return (side == Side.EXPECTED ? expected : actual).of(node.entry(side));
  }
}
