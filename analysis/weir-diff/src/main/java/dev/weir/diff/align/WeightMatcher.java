package dev.weir.diff.align;

import static dev.weir.diff.align.StepTensors.moduleOf;

import dev.weir.diff.align.NeighborIndex.Neighbor;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the weights that two runs hold under different names, by their equal values. */
final class WeightMatcher {
  /** Allows a cast to bfloat16, and the error of the estimate. */
  static final double EQUAL = 0x1p-7;

  /** A candidate that is this much further than the nearest leaves no doubt. */
  private static final double MARGIN = 4;

  /** Shorter tensors are equal too often by chance. */
  private static final int MIN_LENGTH = 4;

  private final StepPair step;
  private final Alignment alignment;
  private final TensorDistance distance;

  /** The certain matches, by the expected weight's name. */
  private final Map<String, Link> matches = new LinkedHashMap<>();

  private final Set<String> matchedActual = new HashSet<>();

  /** Gives the same number to weights that are equal, on both sides, but cannot be told apart. */
  private final IdentityHashMap<TensorEntry, Integer> valueClasses = new IdentityHashMap<>();

  WeightMatcher(StepPair step, Alignment alignment, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.distance = distance;
  }

  static boolean isMatrixParameter(TensorEntry entry) {
    return entry.provenance().role() == TensorRole.PARAMETER && entry.numeric().shape().size() == 2;
  }

  /** The link that compares a matrix with the transpose of another. */
  static Link transposed(TensorEntry expected, TensorEntry actual) {
    return Link.of(expected, actual)
        .withViews(expected, TensorViews.transposed(actual))
        .with(Inference.TRANSPOSED);
  }

  /** The pairs of weights that equal each other and no others, whatever their names. */
  List<Link> match() throws IOException {
    boolean unpaired =
        step.expected.weights.stream().anyMatch(each -> lacksLike(alignment.ofExpected(each)))
            && step.actual.weights.stream().anyMatch(each -> lacksLike(alignment.ofActual(each)));
    for (TensorEntry weight : step.expected.weights) {
      Link named = alignment.ofExpected(weight);
      if (named != null && isSettled(named)) {
        record(named);
      }
    }
    if (unpaired) {
      matchAmong(remainingExpected(), remainingActual(), false);
      matchAmong(
          remainingExpected().stream().filter(WeightMatcher::isMatrixParameter).toList(),
          remainingActual().stream().filter(WeightMatcher::isMatrixParameter).toList(),
          true);
      dropExchangedNames();
    }
    return List.copyOf(matches.values());
  }

  /** Null unless {@link #match} found that the other run has this value, under any name. */
  @Nullable Integer valueClassOf(TensorEntry weight) {
    return valueClasses.get(weight);
  }

  /** Whether a weight has no namesake, or one that may be stored in another way. */
  private boolean lacksLike(@Nullable Link named) {
    if (named == null) {
      return true;
    }
    return StepPair.hasPlainValues(named.expected())
        && StepPair.hasPlainValues(named.actual())
        && isMatrixParameter(named.expected())
        && (!named.hasEqualShapes() || !haveOneClass(named));
  }

  private boolean haveOneClass(Link link) {
    return step.expected
        .classOf(moduleOf(link.expected()))
        .equals(step.actual.classOf(moduleOf(link.actual())));
  }

  /**
   * Whether a pair by name stands. In a run it may not: a layer that is added to a {@code
   * Sequential} shifts the names of the later ones. Vectors are often constant, so their being
   * equal shows nothing.
   */
  private boolean isSettled(Link named) throws IOException {
    TensorEntry weight = named.expected();
    return weight.provenance().role() == null
        || named.actual().provenance().role() == null
        || (weight.numeric().shape().size() > 1 && distance.of(named) <= EQUAL);
  }

  private List<TensorEntry> remainingExpected() {
    return step.expected.weights.stream()
        .filter(each -> !matches.containsKey(each.name()) && !valueClasses.containsKey(each))
        .toList();
  }

  private List<TensorEntry> remainingActual() {
    return step.actual.weights.stream()
        .filter(each -> !matchedActual.contains(each.name()) && !valueClasses.containsKey(each))
        .toList();
  }

  private void matchAmong(List<TensorEntry> expected, List<TensorEntry> actual, boolean transpose)
      throws IOException {
    var actualViews = new ArrayList<TensorEntry>();
    actual.forEach(each -> actualViews.add(transpose ? TensorViews.transposed(each) : each));
    Set<List<Long>> shapes = shapesOf(expected);
    shapes.retainAll(shapesOf(actualViews));
    NeighborIndex expectedIndex = indexOf(expected, shapes);
    NeighborIndex actualIndex = indexOf(actualViews, shapes);
    var reached = new HashMap<Integer, Integer>();
    for (TensorEntry weight : expected) {
      List<Neighbor> equal = actualIndex.within(EQUAL, List.of(weight));
      if (equal.isEmpty()) {
        continue;
      }
      int nearest = equal.getFirst().index();
      TensorEntry view = actualViews.get(nearest);
      List<Neighbor> back = expectedIndex.within(EQUAL, List.of(view));
      if (isDistinctive(weight)
          && hasClearWinner(equal)
          && hasClearWinner(back)
          && expected.get(back.getFirst().index()).name().equals(weight.name())) {
        Link link = transpose ? transposed(weight, actual.get(nearest)) : Link.of(weight, view);
        if (!transpose || !isTransposedByMistake(link)) {
          record(link);
        }
      } else {
        // Going by a tensor of the actual run gives both sides the same first neighbor.
        int first = earliest(actualIndex.within(EQUAL, List.of(view)), nearest);
        valueClasses.put(weight, reached.computeIfAbsent(first, _ -> valueClasses.size()));
      }
    }
    for (int i = 0; i < actual.size() && !reached.isEmpty(); i++) {
      if (!matchedActual.contains(actual.get(i).name())) {
        Integer valueClass =
            reached.get(earliest(actualIndex.within(EQUAL, List.of(actualViews.get(i))), i));
        if (valueClass != null) {
          valueClasses.put(actual.get(i), valueClass);
        }
      }
    }
  }

  /** One class of module reads its weight in one way, so a transposed one is a difference. */
  private boolean isTransposedByMistake(Link link) {
    List<Long> shape = link.expected().numeric().shape();
    return shape.equals(link.actual().numeric().shape()) && haveOneClass(link);
  }

  /** Weights that have swapped names, with none missing, were more likely loaded wrongly. */
  private void dropExchangedNames() {
    var exchanged = new ArrayList<String>();
    for (Link start : matches.values()) {
      Link link = start;
      do {
        Link named = alignment.ofActual(link.actual());
        link = named == null ? null : matches.get(named.expected().name());
      } while (link != null && !link.expected().name().equals(start.expected().name()));
      if (link != null && !alignment.areLinked(start.expected(), start.actual())) {
        exchanged.add(start.expected().name());
      }
    }
    exchanged.forEach(matches::remove);
  }

  private void record(Link link) {
    matches.put(link.expected().name(), link);
    matchedActual.add(link.actual().name());
  }

  private boolean isDistinctive(TensorEntry weight) throws IOException {
    Summary summary = distance.summaryOf(weight);
    return Shapes.length(weight.numeric().shape()) >= MIN_LENGTH
        && (summary.min() == null || !Objects.equals(summary.min(), summary.max()));
  }

  /** Weights of a shape that the other side lacks get an empty item, and so are never read. */
  private NeighborIndex indexOf(List<TensorEntry> weights, Set<List<Long>> shapes)
      throws IOException {
    return new NeighborIndex(
        weights.stream()
            .map(
                each ->
                    shapes.contains(each.numeric().shape())
                        ? List.of(each)
                        : List.<TensorEntry>of())
            .toList(),
        distance);
  }

  private static Set<List<Long>> shapesOf(List<TensorEntry> weights) {
    var shapes = new HashSet<List<Long>>();
    weights.forEach(each -> shapes.add(each.numeric().shape()));
    return shapes;
  }

  private static boolean hasClearWinner(List<Neighbor> neighbors) {
    return neighbors.size() == 1
        || (neighbors.size() > 1
            && neighbors.get(1).distance() > MARGIN * neighbors.getFirst().distance());
  }

  private static int earliest(List<Neighbor> neighbors, int otherwise) {
    return neighbors.stream().mapToInt(Neighbor::index).min().orElse(otherwise);
  }
}
