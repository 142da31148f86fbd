package dev.weir.diff.logical;

import dev.weir.base.rank.RankFormat;
import dev.weir.diff.join.JoinedLineage;
import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Names the mistakes of distributed training that explain a suspect in one run of many ranks.
 *
 * @param own the suspect in that run
 * @param reference the suspect in the other run
 */
record RankCauses(LogicalRun run, LogicalRun other, TensorEntry own, TensorEntry reference) {
  /** How near a factor must be to a number of ranks, in bfloat16 too. */
  private static final double FACTOR_TOLERANCE = 0.02;

  /** Replicas that are apart by this part of the error have a share in it. */
  private static final double SHARE_OF_ERROR = 0.1;

  /**
   * The causes, as sentences with no capital and no final stop.
   *
   * @param blamed the ranks that hold the error, if not all do
   */
  List<String> find(List<Integer> blamed, boolean factorIsInLoss) throws IOException {
    MergedTensor tensor = Objects.requireNonNull(run.behind(own));
    Optional<String> cause = new DataCauses(run, other, own, reference).find(tensor, blamed);
    if (cause.isEmpty()) {
      cause = untied(tensor);
    }
    if (cause.isEmpty()) {
      cause = unequalReplicas(tensor, blamed);
    }
    if (cause.isEmpty() && !factorIsInLoss) {
      cause = wrongReduction(tensor);
    }
    if (cause.isEmpty()) {
      cause = clippingByStage(tensor);
    }
    if (cause.isEmpty()) {
      cause = communicationHook(tensor);
    }
    if (cause.isEmpty() && !blamed.isEmpty()) {
      cause =
          Optional.of(
              "in %s, only the part from %s is wrong"
                  .formatted(run.title, RankFormat.format(blamed)));
    }
    return cause.stream().toList();
  }

  private Optional<String> communicationHook(MergedTensor gradient) {
    return run.staged.run.setup().of(gradient.anchor()).parallelism().data().stream()
        .filter(_ -> own.provenance().role() == TensorRole.GRADIENT)
        .flatMap(group -> Stream.ofNullable(group.use().hook()))
        .findFirst()
        .map(hook -> "%s reduces it with the communication hook `%s`".formatted(run.title, hook));
  }

  /** Looks for a parameter that only this run has, and that starts as a copy of the suspect's. */
  private Optional<String> untied(MergedTensor gradient) throws IOException {
    String name = ModelParts.parameterOf(gradient.name());
    Map<String, TensorEntry.Numeric> weights = firstParameters(run);
    TensorEntry.Numeric weight = weights.get(name);
    if (own.provenance().role() != TensorRole.GRADIENT || weight == null) {
      return Optional.empty();
    }
    weights.keySet().removeAll(firstParameters(other).keySet());
    for (Map.Entry<String, TensorEntry.Numeric> extra : weights.entrySet()) {
      if (extra.getValue().shape().equals(weight.shape()) && !extra.getKey().equals(name)) {
        Fingerprint value = Fingerprint.of(weight);
        if (!value.isConstant()
            && Fingerprint.of(extra.getValue()).distanceFrom(value) < Fingerprint.SAME_WEIGHT) {
          return Optional.of(
              "in %s, `%s` is a copy of `%s`, where the other run has one tied weight; tie them again after sharding the model"
                  .formatted(run.title, extra.getKey(), name));
        }
      }
    }
    return Optional.empty();
  }

  private static Map<String, TensorEntry.Numeric> firstParameters(LogicalRun run) {
    var parameters = new LinkedHashMap<String, TensorEntry.Numeric>();
    run.set.entries().stream()
        .filter(each -> each.provenance().role() == TensorRole.PARAMETER)
        .forEach(each -> parameters.putIfAbsent(each.name(), each.numeric()));
    return parameters;
  }

  private Optional<String> unequalReplicas(MergedTensor tensor, List<Integer> blamed)
      throws IOException {
    if (tensor.replicas().size() < 2) {
      return Optional.empty();
    }
    Fingerprint chosen = Fingerprint.of(own.numeric());
    double spread = 0;
    for (Replica replica : tensor.replicas()) {
      spread = Math.max(spread, replica.fingerprint().distanceFrom(chosen));
    }
    double error = chosen.distanceFrom(Fingerprint.of(reference.numeric()));
    if (spread == 0 || (Double.isFinite(error) && spread < SHARE_OF_ERROR * error)) {
      return Optional.empty();
    }
    String fact =
        blamed.isEmpty()
            ? "in %s, `%s` differs between %s"
                .formatted(run.title, own.name(), RankFormat.format(tensor.ranks()))
            : "in %s, `%s` is wrong on %s, and not on the other ranks"
                .formatted(run.title, own.name(), RankFormat.format(blamed));
    return Optional.of(
        fact
            + switch (own.provenance().role()) {
              case GRADIENT ->
                  blamed.isEmpty()
                      ? ", so the gradients were not reduced; " + howToReduce(tensor)
                      : "";
              case PARAMETER ->
                  Distribution.stepOf(own) == run.set.firstStep()
                      ? "; seed the ranks alike when they build the model, or broadcast its weights"
                      : "";
              case null, default -> "";
            });
  }

  private String howToReduce(MergedTensor gradient) {
    if (gradient.tensor().parts().stream().map(run.staged::stageOf).distinct().count() > 1) {
      return "the stages share this weight, so all-reduce its gradient before the optimizer's step";
    }
    if (run.staged.run.setup().of(gradient.anchor()).parallelism().data().isEmpty()) {
      return "all-reduce them before the optimizer's step";
    }
    MergedTensor parameter = run.named(gradient.step(), ModelParts.parameterOf(gradient.name()));
    return parameter != null && parameter.anchor().shard() == null
        ? "no wrapper manages this parameter, so move it into the wrapped model, or all-reduce its gradient"
        : "call the model through its wrapper, and make the step's last pass outside `no_sync`";
  }

  private Optional<String> wrongReduction(MergedTensor tensor) throws IOException {
    TensorRole role = own.provenance().role();
    if (role != TensorRole.GRADIENT && role != TensorRole.OUTPUT_GRADIENT) {
      return Optional.empty();
    }
    double factor =
        Fingerprint.of(own.numeric()).factorOver(Fingerprint.of(reference.numeric()))
            * other.set.setup().of(reference).lossScale()
            / run.set.setup().of(own).lossScale();
    for (int size : groupSizes(tensor)) {
      if (Math.abs(factor / size - 1) < FACTOR_TOLERANCE) {
        return Optional.of(
            "in %s, it is too large by the number of ranks, %d: the gradients were summed where they should be averaged; divide them, or the loss, by %d"
                .formatted(run.title, size, size));
      }
      if (Math.abs(factor * size - 1) < FACTOR_TOLERANCE) {
        return Optional.of(
            "in %s, it is too small by the number of ranks, %d: the gradients were averaged where they should be summed, or were divided by %d twice"
                .formatted(run.title, size, size));
      }
    }
    return Optional.empty();
  }

  /** {@code clip_grad_norm_} reduces no norm over stages, so each gets a factor of its own. */
  private Optional<String> clippingByStage(MergedTensor tensor) throws IOException {
    boolean byOwnNorm =
        run.staged.isPipeline()
            && tensor.clippings().anyMatch(each -> !JoinedLineage.hasCollective(each.operators()));
    return byOwnNorm
            && Fingerprint.of(own.numeric()).factorOver(Fingerprint.of(reference.numeric())) > 1
        ? Optional.of(
            "in %s, each stage clips its gradients by their own norm; clip by the norm over all stages"
                .formatted(run.title))
        : Optional.empty();
  }

  /** The sizes of the groups of ranks that may have reduced a tensor. */
  private TreeSet<Integer> groupSizes(MergedTensor tensor) {
    var sizes = new TreeSet<>(List.of(tensor.ranks().size()));
    for (Parallelism.DataGroup group :
        run.staged.run.setup().of(tensor.anchor()).parallelism().data()) {
      sizes.add(group.ranks().size());
    }
    sizes.remove(1);
    return sizes;
  }
}
