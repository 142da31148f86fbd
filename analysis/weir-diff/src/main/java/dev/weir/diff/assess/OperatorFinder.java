package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Inference;
import dev.weir.dump.format.Provenance.Producer;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Narrows an objection down to an operator. Two correct runs may have different values between the
 * operators of a module, so these seldom decide whether there is a fault: the modules' tensors do.
 *
 * @param graph a judged graph in which operators are compared too
 */
record OperatorFinder(DataflowGraph graph) {
  /** A source whose error is this much smaller than the suspect's did not cause it. */
  private static final double NEGLIGIBLE = 8;

  /** The operator at which an error enters, and how the runs differ in it, if they are seen to. */
  record Culprit(
      TensorNode result, Producer operator, @Nullable String module, String difference) {}

  /** Revises the objection that the modules' tensors led to, which may be none. */
  @Nullable Objection revise(@Nullable Objection objection) {
    if (objection != null && objection.conclusion() == Conclusion.FAULT) {
      return objection;
    }
    BitSet checked = checkedByModules();
    Objection doubt = null;
    for (TensorNode node : graph.nodes()) {
      Judgement judgement = node.judgement;
      if (node.role != TensorRole.OPERATOR || judgement == null || judgement.isExplained()) {
        continue;
      }
      boolean certain =
          judgement.isUnexplained()
              && node.difference.inferences().contains(Inference.SAME_OPERATOR);
      boolean couldBeHidden = node.derivation().format().isReduced() && hasOtherArguments(node);
      if (certain && (couldBeHidden || !checked.get(node.index))) {
        return Objection.fault(judgement.reason(), node, "");
      }
      if (doubt == null && !checked.get(node.index)) {
        doubt = JumpFinder.doubt(node);
      }
    }
    if (objection == null || objection.node() == null || objection.node().judgement == null) {
      return objection == null ? doubt : objection;
    }
    boolean merelyDoubtful = objection.node().judgement.grade() == Judgement.Grade.DOUBTFUL;
    return merelyDoubtful && isExplainedByOperators(objection.node()) ? doubt : objection;
  }

  /** The operator that brings a suspect its error, or null if no dumped operator computed it. */
  @Nullable Culprit culpritOf(TensorNode suspect) {
    TensorNode own = graph.nodes().get(suspect.index);
    List<TensorNode> candidates =
        operatorsBehind(
            own, node -> isUnexplained(node) || NEGLIGIBLE * node.error() >= own.error());
    TensorNode jump =
        candidates.stream()
            .filter(OperatorFinder::isUnexplained)
            .min(Comparator.comparingInt(node -> node.index))
            .orElseGet(
                () ->
                    candidates.stream()
                        .filter(node -> node.error() > 0)
                        .min(Comparator.comparingInt(node -> node.index))
                        .filter(_ -> !isUnexplained(own))
                        .orElse(own));
    TensorNode dropped = extraOperatorBefore(jump, Side.EXPECTED);
    TensorNode added = extraOperatorBefore(jump, Side.ACTUAL);
    if (added != null && dropped != null) {
      Producer actual = producerOf(added, Side.ACTUAL);
      return new Culprit(
          jump, actual, added.module, describe(producerOf(dropped, Side.EXPECTED), actual));
    }
    if (added != null || dropped != null) {
      Side side = added != null ? Side.ACTUAL : Side.EXPECTED;
      TensorNode extra = Objects.requireNonNullElse(added, dropped);
      Producer operator = producerOf(extra, side);
      return new Culprit(
          jump, operator, extra.module, "only %s has `%s` here".formatted(side, operator.name()));
    }
    if (jump.role != TensorRole.OPERATOR) {
      return null;
    }
    Producer actual = producerOf(jump, Side.ACTUAL);
    return new Culprit(
        jump, actual, jump.module, describe(producerOf(jump, Side.EXPECTED), actual));
  }

  /** Whether every operator behind a tensor has a counterpart, and keeps to its own limit. */
  private boolean isExplainedByOperators(TensorNode suspect) {
    TensorNode own = graph.nodes().get(suspect.index);
    var path = new ArrayList<>(operatorsBehind(own, _ -> true));
    path.add(own);
    return path.size() > 1
        && path.stream().allMatch(node -> node.judgement != null && node.judgement.isExplained());
  }

  /** The compared operators between a tensor and the modules' tensors, and itself if it is one. */
  private static List<TensorNode> operatorsBehind(
      TensorNode start, Predicate<TensorNode> followed) {
    var found = new ArrayList<TensorNode>();
    var seen = new BitSet();
    var pending = new ArrayDeque<>(List.of(start));
    while (!pending.isEmpty()) {
      TensorNode node = pending.remove();
      if (node.role == TensorRole.OPERATOR) {
        found.add(node);
      }
      for (TensorNode source : node.derivation().sources()) {
        if (source.role == TensorRole.OPERATOR
            && !seen.get(source.index)
            && followed.test(source)) {
          seen.set(source.index);
          pending.add(source);
        }
      }
    }
    return found;
  }

  /**
   * The last operator that only one run has and whose result a tensor reads. Casts do not count.
   */
  private @Nullable TensorNode extraOperatorBefore(TensorNode node, Side side) {
    boolean replaced = node.difference.inferences().contains(Inference.REPLACED_OPERATOR);
    if (replaced || (node.role == TensorRole.OPERATOR && hasOtherArguments(node))) {
      return null;
    }
    var pending = new ArrayDeque<>(graph.directSources(node, side).reversed());
    while (!pending.isEmpty()) {
      TensorNode source = pending.remove();
      if (source.role == TensorRole.OPERATOR && !graph.isCompared(source)) {
        String name = producerOf(source, side).name();
        if (!name.matches("aten\\.(_to_copy|clone|copy_)\\..*")) {
          return source.difference.isPaired() ? null : source;
        }
        pending.addAll(graph.directSources(source, side).reversed());
      }
    }
    return null;
  }

  /** The tensors from which a compared tensor of a module, or a gradient, was computed. */
  private BitSet checkedByModules() {
    var checked = new BitSet();
    boolean hasResults =
        graph.nodes().stream().anyMatch(node -> node.judgement != null && Coverage.isResult(node));
    for (TensorNode node : graph.nodes().reversed()) {
      // What a module or a backward pass computes and leaves unused does not matter.
      boolean internal = hasResults && (node.module != null || node.phase != Phase.FORWARD);
      if (node.role == TensorRole.OPERATOR
          ? internal || checked.get(node.index)
          : node.judgement != null) {
        checked.set(node.index);
        node.derivation().sources().forEach(source -> checked.set(source.index));
      }
    }
    return checked;
  }

  private static boolean hasOtherArguments(TensorNode node) {
    return !Objects.equals(
        producerOf(node, Side.EXPECTED).arguments(), producerOf(node, Side.ACTUAL).arguments());
  }

  /** How two operators differ; empty if they are the same. */
  private static String describe(Producer expected, Producer actual) {
    if (!expected.name().equals(actual.name())) {
      return "the expected run has `%s` in its place".formatted(expected.name());
    }
    return Objects.equals(expected.arguments(), actual.arguments())
        ? ""
        : "its arguments are %s in the expected run and %s in the actual run"
            .formatted(quoted(expected.arguments()), quoted(actual.arguments()));
  }

  private static String quoted(@Nullable String arguments) {
    return arguments == null || arguments.isEmpty() ? "the defaults" : "`" + arguments + "`";
  }

  private static Producer producerOf(TensorNode node, Side side) {
    Producer producer = node.entry(side).provenance().producer();
    return producer == null
        ? new Producer(node.name(), List.of(), 0, List.of(), 0, null)
        : producer;
  }

  private static boolean isUnexplained(TensorNode node) {
    return node.judgement != null && !node.judgement.isExplained();
  }
}
