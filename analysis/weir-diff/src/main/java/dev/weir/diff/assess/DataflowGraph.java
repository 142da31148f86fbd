package dev.weir.diff.assess;

import dev.weir.diff.join.JoinedLineage;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The tensors of two runs, linked to those that they were computed from. A tensor that is not
 * compared is bridged: what was computed from it is linked to its own sources.
 */
final class DataflowGraph {
  /** The modules of one block, such as an expert, are still near enough to keep the usual limit. */
  private static final int MAX_NEAR_MODULES = 4;

  private record Key(Side side, int step, @Nullable Integer rank, String name) {}

  private final List<TensorNode> nodes = new ArrayList<>();
  private final Map<Key, TensorNode> byName = new HashMap<>();
  private final boolean comparesOperators;

  /** Links the tensors. Operators' results are either compared too, or all bridged. */
  DataflowGraph(List<Difference> aligned, boolean comparesOperators) {
    this.comparesOperators = comparesOperators;
    aligned.forEach(each -> nodes.add(new TensorNode(each, nodes.size())));
    for (Side side : Side.values()) {
      link(side);
    }
    nodes.stream()
        .filter(node -> node.role == TensorRole.GRADIENT && node.isComparable())
        .collect(
            Collectors.groupingBy(
                node -> Arrays.asList(node.step(), node.difference.position().rank(), node.module)))
        .values()
        .forEach(group -> group.forEach(node -> node.moduleGradients = group));
  }

  /** Every tensor, in execution order. */
  List<TensorNode> nodes() {
    return nodes;
  }

  /** Whether the tensor is judged, and not bridged. State only explains other tensors. */
  boolean isCompared(TensorNode node) {
    boolean byRows =
        node.routed
            && !node.isIncomplete()
            && !node.isModelState()
            && node.role != TensorRole.UPDATED;
    return node.difference.isPaired()
        && node.role != TensorRole.STATE
        && (comparesOperators || node.role != TensorRole.OPERATOR)
        && (node.isComparable() || byRows);
  }

  /** The dumped tensors that one run computed a tensor from, whether they are compared or not. */
  List<TensorNode> directSources(TensorNode node, Side side) {
    TensorEntry entry = node.entry(side);
    return inputsOf(entry).stream()
        .map(
            input -> byName.get(new Key(side, input.step(), entry.position().rank(), input.name())))
        .filter(
            source -> source != null && TensorEntry.ORDER.compare(source.entry(side), entry) < 0)
        .toList();
  }

  private void link(Side side) {
    nodes.stream()
        .filter(node -> node.isIn(side))
        .sorted(Comparator.comparing(node -> node.entry(side), TensorEntry.ORDER))
        .forEachOrdered(
            node -> {
              TensorEntry entry = node.entry(side);
              Derivation derivation = derive(node, side);
              node.derivations.put(side, derivation);
              node.chosen |= node.isIntegral() && followsChoice(derivation);
              node.routed |= isRouted(entry, side, derivation);
              int step = Objects.requireNonNullElse(entry.position().step(), 0);
              byName.put(new Key(side, step, entry.position().rank(), entry.name()), node);
            });
  }

  private static List<Provenance.Input> inputsOf(TensorEntry entry) {
    Lineage lineage = entry.provenance().lineage();
    Provenance.Producer producer = entry.provenance().producer();
    return lineage != null ? lineage.sources() : producer != null ? producer.inputs() : List.of();
  }

  private Derivation derive(TensorNode node, Side side) {
    TensorEntry entry = node.entry(side);
    Lineage lineage = entry.provenance().lineage();
    Provenance.Producer producer = entry.provenance().producer();
    List<TensorNode> sources = directSources(node, side);
    boolean complete =
        sources.size() == inputsOf(entry).size()
            && (lineage != null
                ? !lineage.partial() && !lineage.external()
                : producer != null && producer.otherInputs() == 0);
    List<TensorNode> compared = sources.stream().filter(this::isCompared).toList();
    var own =
        new Derivation(
            compared,
            lineage == null ? Set.of() : new LinkedHashSet<>(lineage.operators()),
            lineage == null
                ? Set.of()
                : lineage.digests().stream()
                    .filter(digest -> !digest.equals(Attribution.NO_ARITHMETIC))
                    .collect(Collectors.toSet()),
            RoundingFormat.named(lineage == null ? null : lineage.precision()),
            complete,
            lineage != null && !lineage.partial(),
            sources.size() < inputsOf(entry).size()
                || (lineage != null && spansUnseenLayers(node, lineage)),
            null);
    return sources.stream()
        .filter(source -> !isCompared(source))
        .map(source -> bridge(source, side))
        .reduce(Derivation::merge)
        .map(earlier -> earlier.merge(own))
        .orElse(own);
  }

  /** A product that reads a tensor that was not dumped has, as a rule, read a layer's weight. */
  private static boolean spansUnseenLayers(TensorNode node, Lineage lineage) {
    return lineage.operators().contains("compiled_region")
        || (lineage.operators().contains(JoinedLineage.LEFT_OUT)
            && lineage.modules().stream().distinct().count() > MAX_NEAR_MODULES)
        || (lineage.external()
            && lineage.modules().stream().anyMatch(Objects::nonNull)
            && node.role != TensorRole.OPERATOR
            && OperatorKind.PRODUCT.isAmong(lineage.operators()));
  }

  private static Derivation bridge(TensorNode node, Side side) {
    Derivation own = node.derivations.getOrDefault(side, Derivation.UNKNOWN);
    boolean reshaped =
        node.difference.isPaired() && !node.hasEqualShapes() && own.reshaped() == null;
    return new Derivation(
        own.sources(),
        own.operators(),
        own.digests(),
        own.format().coarser(RoundingFormat.of(node.entry(side).numeric().type())),
        own.complete(),
        own.traced(),
        own.distant() || reshaped,
        reshaped ? node : own.reshaped());
  }

  private static boolean followsChoice(Derivation derivation) {
    return derivation.has(OperatorKind.CHOICE)
        || derivation.sources().stream().anyMatch(source -> source.chosen);
  }

  /** Rows stay routed from the operator that gathers them to the one that puts them back. */
  private static boolean isRouted(TensorEntry entry, Side side, Derivation derivation) {
    List<Long> shape = entry.numeric().shape();
    if (shape.isEmpty()) {
      return false;
    }
    List<String> moves =
        derivation.operators().stream()
            .filter(
                name -> OperatorKind.GATHER.includes(name) || OperatorKind.SCATTER.includes(name))
            .toList();
    boolean fromRoutedRows =
        derivation.sources().stream()
            .filter(source -> source.routed && source.isIn(side))
            .anyMatch(
                source -> source.entry(side).numeric().shape().getFirst().equals(shape.getFirst()));
    return fromRoutedRows
        || (followsChoice(derivation)
            && !moves.isEmpty()
            && OperatorKind.GATHER.includes(moves.getLast()));
  }
}
