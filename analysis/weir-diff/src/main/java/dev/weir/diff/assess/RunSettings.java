package dev.weir.diff.assess;

import dev.weir.diff.join.StepSplit;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the two runs' set-ups say about a tensor. */
final class RunSettings {
  private final RunSetup expected;
  private final RunSetup actual;
  private final List<SetupDifference> changesOfResult;
  private final Map<Integer, StepSplit> splits = new HashMap<>();

  RunSettings(
      RunSetup expected,
      RunSetup actual,
      List<SetupDifference> differences,
      List<StepSplit> splits) {
    this.expected = expected;
    this.actual = actual;
    splits.forEach(split -> this.splits.put(split.step(), split));
    changesOfResult = differences.stream().filter(each -> each.effect() == Effect.RESULT).toList();
  }

  /** How the runs divide the batch of the tensor's step, if either does. */
  @Nullable StepSplit splitOf(TensorNode node) {
    return splits.get(node.step());
  }

  /** How many partial sums a parameter's gradient was added up from, each of them rounded. */
  int addendsOf(TensorNode node) {
    StepSplit split = node.role == TensorRole.GRADIENT ? splitOf(node) : null;
    return split == null ? 1 : Math.max(split.expected().pieces(), split.actual().pieces());
  }

  double lossScale(TensorNode node, Side side) {
    return setupOf(node, side).lossScale();
  }

  /** The run whose gradient scaler skipped more passes in the tensor's step, if either did. */
  @Nullable Side sideThatSkipped(TensorNode node) {
    if (!node.difference.isPaired()) {
      return null;
    }
    long expectedSkips = skips(setupOf(node, Side.EXPECTED));
    long actualSkips = skips(setupOf(node, Side.ACTUAL));
    return expectedSkips == actualSkips
        ? null
        : expectedSkips > actualSkips ? Side.EXPECTED : Side.ACTUAL;
  }

  /** The coarsest format that autocast or TF32 allows in the tensor's step. */
  RoundingFormat allowedFormat(TensorNode node) {
    RoundingFormat format = RoundingFormat.EXACT;
    for (Side side : node.derivations.keySet()) {
      format =
          format.coarser(
              RoundingFormat.named(setupOf(node, side).coarsestPrecision().orElse(null)));
    }
    return format;
  }

  /** The format to which a communication hook of DDP compresses a parameter's gradient. */
  RoundingFormat reductionFormat(TensorNode node) {
    return node.derivations.keySet().stream()
        .filter(_ -> node.role == TensorRole.GRADIENT)
        .flatMap(side -> setupOf(node, side).parallelism().data().stream())
        .map(group -> formatOfHook(String.valueOf(group.use().hook())))
        .reduce(RoundingFormat.EXACT, RoundingFormat::coarser);
  }

  private static RoundingFormat formatOfHook(String hook) {
    if (hook.startsWith("fp16_compress")) {
      return RoundingFormat.FLOAT16;
    }
    return hook.startsWith("bf16_compress") ? RoundingFormat.BFLOAT16 : RoundingFormat.EXACT;
  }

  /** Whether a module that computed this tensor has another attribute, which changes its result. */
  boolean changesAttributeOf(TensorNode node) {
    return changesOfResult.stream()
        .filter(each -> each.kind() == Kind.MODULE_ATTRIBUTE && hasBegun(each, node))
        .anyMatch(each -> each.owner() != null && mayHaveComputed(each.owner(), node));
  }

  /**
   * Whether a parameter's optimizer has other hyperparameters or state, which change its update.
   */
  boolean changesUpdateOf(TensorNode updated, String parameter) {
    String group =
        setupOf(updated, Side.EXPECTED).groupOf(parameter).map(Object::toString).orElse(parameter);
    return changesOfResult.stream()
        .filter(each -> each.kind() == Kind.HYPERPARAMETER || each.kind() == Kind.OPTIMIZER_STATE)
        .filter(each -> hasBegun(each, updated))
        .anyMatch(each -> group.equals(each.owner()) || parameter.equals(each.owner()));
  }

  /** A module's output is the work of the modules inside it too, where those were not dumped. */
  private static boolean mayHaveComputed(String module, TensorNode node) {
    Lineage lineage = node.lineage();
    if (lineage != null && lineage.modules().contains(module)) {
      return true;
    }
    String owner = node.module;
    return node.role == TensorRole.OUTPUT
        && owner != null
        && (owner.equals(module)
            || (node.derivation().distant()
                && (owner.isEmpty() || module.startsWith(owner + "."))));
  }

  /** A scaler lowers its scale each time that it skips the optimizer's step. */
  private static long skips(StepSetup setup) {
    return Math.max(0, setup.lossScales().stream().distinct().count() - 1);
  }

  private static boolean hasBegun(SetupDifference difference, TensorNode node) {
    Integer step = node.step();
    return difference.step() == null || step == null || difference.step() <= step;
  }

  StepSetup setupOf(TensorNode node, Side side) {
    return (side == Side.EXPECTED ? expected : actual).of(node.entry(side));
  }
}
