package dev.weir.diff.checkpoint;

import dev.weir.diff.file.ModelFormat;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the unpaired tensors of one side for which the other side's format has no place. */
record OptionalTensors(List<Weight> side, List<Weight> otherSide, Predicate<Weight> selected) {
  /** The constants of a graph, unless one may be a constant of the other, changed and renamed. */
  List<Weight> constants() {
    Set<ModelFormat> formats = otherSide.stream().map(Weight::format).collect(Collectors.toSet());
    Set<List<Object>> forms =
        unpaired(otherSide)
            .filter(Weight::isGraphConstant)
            .map(Weight::form)
            .collect(Collectors.toSet());
    return unpaired(side)
        .filter(Weight::isGraphConstant)
        .filter(
            each ->
                formats.contains(each.format())
                    ? !isKeptByEveryExport(each) && !forms.contains(each.form())
                    : isScalarOrIndices(each) || !forms.contains(each.form()))
        .toList();
  }

  /** The counters of PyTorch's batch norms that have gone to a framework that keeps none. */
  List<Weight> batchCounters() {
    if (otherSide.stream().anyMatch(OptionalTensors::isBatchCounter)) {
      return List.of();
    }
    Set<List<String>> ported =
        side.stream()
            .filter(each -> !each.isFree() && each.roles.contains(WeightRole.VARIANCE))
            .filter(
                each ->
                    each.partner().isOnnx() || !each.partner().entry.name().endsWith("running_var"))
            .map(each -> each.name.module())
            .collect(Collectors.toSet());
    return unpaired(side)
        .filter(each -> isBatchCounter(each) && ported.contains(each.name.module()))
        .toList();
  }

  private Stream<Weight> unpaired(List<Weight> weights) {
    return weights.stream().filter(Weight::isFree).filter(selected);
  }

  /** {@code torch.export} folds nothing, so two programs of one model have the same buffers. */
  private static boolean isKeptByEveryExport(Weight constant) {
    return constant.format() == ModelFormat.EXPORTED_PROGRAM
        && !constant.entry.name().contains("(sample inputs)");
  }

  /** Graphs in two formats have these in common only by chance. */
  private static boolean isScalarOrIndices(Weight constant) {
    return constant.sizes().isEmpty() || constant.values().type().isIntegral();
  }

  private static boolean isBatchCounter(Weight weight) {
    return weight.entry.name().endsWith("num_batches_tracked");
  }
}
