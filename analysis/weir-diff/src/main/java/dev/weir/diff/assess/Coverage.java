package dev.weir.diff.assess;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what the tensors that were not compared mean. An activation that one run lacks does not
 * matter if what follows from it was compared. Anything else could hide a fault, or is one.
 */
final class Coverage {
  private static final Pattern OTHER_MODEL_OUTPUT = Pattern.compile("[A-Z]\\w*\\.output.*");

  private record Scope(@Nullable Integer step, @Nullable Integer rank) {
    static Scope of(TensorNode node) {
      return new Scope(node.step(), node.difference.position().rank());
    }
  }

  private record RoleInScope(Scope scope, @Nullable TensorRole role) {}

  private final DataflowGraph graph;
  private final UncomparedOutputs outputs;
  private final Set<RoleInScope> comparedRoles = new HashSet<>();
  private final Set<Scope> withResults = new HashSet<>();
  private final Set<String> sharedParameters = new HashSet<>();

  Coverage(DataflowGraph graph) {
    this.graph = graph;
    outputs = new UncomparedOutputs(graph);
    for (TensorNode node : graph.nodes()) {
      if (node.judgement != null) {
        comparedRoles.add(new RoleInScope(Scope.of(node), node.role));
        if (isResult(node)) {
          withResults.add(Scope.of(node));
        }
        if (node.isModelState()) {
          node.entries().forEach(entry -> sharedParameters.add(entry.name()));
        }
      }
    }
  }

  /**
   * Whether a tensor is what a step computes in the end: a loss, a gradient or a model's output.
   */
  static boolean isResult(TensorNode node) {
    return node.role == TensorRole.LOSS
        || node.role == TensorRole.GRADIENT
        || (node.role == TensorRole.OUTPUT
            && ("".equals(node.module) || OTHER_MODEL_OUTPUT.matcher(node.name()).matches()));
  }

  /** The objections to what was not compared, in execution order. */
  List<Objection> objections(List<UnreadInput> unread, boolean commonOnly) {
    var objections = new ArrayList<Objection>();
    for (TensorNode node : graph.nodes()) {
      Objection objection =
          node.judgement != null
                  || node.role == TensorRole.OPERATOR
                  || node.role == TensorRole.STATE
              ? null
              : node.difference.isPaired() ? toIncomparable(node) : toUnpaired(node, commonOnly);
      if (objection != null) {
        objections.add(objection);
      }
    }
    graph.nodes().stream()
        .filter(
            node ->
                node.difference.isPaired()
                    && !node.showsOrder()
                    && node.difference.verdict() != Verdict.IDENTICAL)
        .findFirst()
        .ifPresent(
            node ->
                objections.add(
                    Objection.unsure(
                        "the statistics of `%s` do not show whether its elements have moved"
                            .formatted(node.name()),
                        "dump the tensors themselves")));
    if (commonOnly
        && Stream.of(Side.values()).allMatch(this::computes)
        && graph.nodes().stream()
            .noneMatch(node -> node.judgement != null && !node.isModelState())) {
      objections.add(
          Objection.unsure(
              "the runs have only parameters in common", "pair their modules with --rename"));
    }
    long unverified = unread.stream().filter(UnreadInput::isUnverified).count();
    if (unverified > 0) {
      objections.add(
          Objection.unsure(
              "the values of " + Units.groupedCount(unverified, "input") + " were not compared",
              "convert them, or leave them out with --exclude"));
    }
    return objections;
  }

  private boolean computes(Side side) {
    return graph.nodes().stream().anyMatch(node -> node.isIn(side) && isOfCall(node));
  }

  private @Nullable Objection toIncomparable(TensorNode node) {
    boolean internal =
        !node.isIncomplete()
            && isOfCall(node)
            && (!isResult(node)
                || (comparedRoles.contains(new RoleInScope(Scope.of(node), TensorRole.GRADIENT))
                    && outputs.isVouchedFor(node)))
            && withResults.contains(Scope.of(node));
    String reason = node.difference.outcome().reason();
    return internal
        ? null
        : Objection.fault(
            "it cannot be compared", node, reason == null ? "it has another form" : reason);
  }

  private @Nullable Objection toUnpaired(TensorNode node, boolean commonOnly) {
    Scope scope = Scope.of(node);
    if (!node.difference.inferences().isEmpty()) {
      return isResult(node) && !withResults.contains(scope)
          ? Objection.unsure(
              "no result of step %d could be compared, since one run has a KV cache"
                  .formatted(node.step()),
              "dump both runs without --dump-statistics")
          : null;
    }
    if (commonOnly) {
      return null;
    }
    Side lacking = node.isIn(Side.EXPECTED) ? Side.ACTUAL : Side.EXPECTED;
    if (node.step() == null) {
      return new Objection(
          Conclusion.FAULT,
          "only one side has it",
          node,
          "",
          "use --common to compare only what both sides have, or --rename if it has another name");
    }
    boolean ofParameter = node.role == TensorRole.GRADIENT || node.role == TensorRole.UPDATED;
    String parameter = TensorNames.parentOf(node.name());
    boolean repeated = TensorNames.isRepeat(node.name());
    if (ofParameter && sharedParameters.contains(parameter)) {
      if (!repeated
          && !node.derivation().sources().stream().anyMatch(each -> each.routed)
          && comparedRoles.contains(new RoleInScope(scope, node.role))) {
        return Objection.fault(
            node.phase == Phase.UPDATE ? "only one run updates it" : "only one run computes it",
            node,
            "%s has no %s for `%s`"
                .formatted(lacking, node.phase == Phase.UPDATE ? "update" : "gradient", parameter));
      }
      if (comparedRoles.contains(new RoleInScope(scope, node.role))) {
        return null;
      }
    } else if (node.role != null
        && node.role != TensorRole.LOSS
        && withResults.contains(scope)
        && (node.role != TensorRole.OUTPUT || !isResult(node) || outputs.isVouchedFor(node))) {
      return null;
    }
    return Objection.unsure(
        "%s has no counterpart of `%s` at step %d".formatted(lacking, node.name(), node.step()),
        "dump the same tensors in both runs, or use --common to compare only what both have");
  }

  private static boolean isOfCall(TensorNode node) {
    return node.step() != null
        && (node.role == TensorRole.INPUT
            || node.role == TensorRole.OUTPUT
            || node.role == TensorRole.OUTPUT_GRADIENT);
  }
}
