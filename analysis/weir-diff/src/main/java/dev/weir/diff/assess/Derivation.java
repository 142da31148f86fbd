package dev.weir.diff.assess;

import dev.weir.diff.join.JoinedLineage;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a tensor was computed from the nearest tensors that the two runs can be compared at.
 *
 * @param sources those tensors, in execution order
 * @param operators the operators in between
 * @param digests identify those operators and their constants, apart from casts and copies
 * @param format the coarsest format that they computed in
 * @param complete whether the sources are all that it was computed from
 * @param traced whether the operators are all that ran
 * @param distant whether many layers may lie in between, which were compiled or were not selected
 * @param reshaped the first tensor in between whose shape differs between the runs
 */
record Derivation(
    List<TensorNode> sources,
    Set<String> operators,
    Set<String> digests,
    RoundingFormat format,
    boolean complete,
    boolean traced,
    boolean distant,
    @Nullable TensorNode reshaped) {
  static final Derivation UNKNOWN =
      new Derivation(
          List.of(), Set.of(), Set.of(), RoundingFormat.EXACT, false, false, false, null);

  /** A weight's gradient in a long recurrence has thousands, of which the latest will do. */
  private static final int MAX_SOURCES = 128;

  /** The derivation of what was computed from both. */
  Derivation merge(Derivation other) {
    List<TensorNode> all =
        Stream.concat(sources.stream(), other.sources.stream())
            .distinct()
            .sorted(Comparator.comparingInt(node -> node.index))
            .toList();
    return new Derivation(
        all.size() <= MAX_SOURCES
            ? all
            : List.copyOf(all.subList(all.size() - MAX_SOURCES, all.size())),
        union(operators, other.operators),
        union(digests, other.digests),
        format.coarser(other.format),
        complete && other.complete && all.size() <= MAX_SOURCES,
        traced && other.traced,
        distant || other.distant,
        reshaped == null || (other.reshaped != null && other.reshaped.index < reshaped.index)
            ? other.reshaped
            : reshaped);
  }

  boolean has(OperatorKind kind) {
    return kind.isAmong(operators);
  }

  /** Whether it passes through a tensor whose pieces could not be joined. */
  boolean skipsPieces() {
    return operators.contains(JoinedLineage.LEFT_OUT);
  }

  /** Whether it passes through a collective, and the work of all the ranks is known. */
  boolean spansRanks() {
    return traced && JoinedLineage.hasCollective(operators);
  }

  /** Whether its value can jump where a rounded value crosses a threshold. */
  boolean hasSteps() {
    return has(OperatorKind.STEP)
        || (has(OperatorKind.COMPARISON) && !has(OperatorKind.EXPONENTIAL));
  }

  /** Whether it picks indices by value, and selects rows with them. */
  boolean routes() {
    return has(OperatorKind.CHOICE)
        && (has(OperatorKind.GATHER)
            || has(OperatorKind.SCATTER)
            || operators.contains("eq")
            || operators.contains("embedding"));
  }

  /** Whether each operator is known, and is of one of these kinds. */
  boolean hasOnly(OperatorKind... kinds) {
    return traced
        && operators.stream()
            .allMatch(
                name ->
                    Stream.of(kinds).anyMatch(kind -> kind.includes(name))
                        || JoinedLineage.isCollective(name));
  }

  private static Set<String> union(Set<String> one, Set<String> other) {
    if (one.containsAll(other)) {
      return one;
    }
    var both = new LinkedHashSet<>(one);
    both.addAll(other);
    return Collections.unmodifiableSet(both);
  }
}
