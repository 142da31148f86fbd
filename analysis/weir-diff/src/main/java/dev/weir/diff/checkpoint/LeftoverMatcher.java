package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.NamingRule.groups;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;

/**
 * Pairs the tensors that their values do not identify, such as a norm's ones, or a weight that
 * really differs. Each pass groups them by what their names have in common.
 */
final class LeftoverMatcher {
  private final WeightSets weights;
  private final boolean otherScheme;
  private final boolean numberedAlike;

  /**
   * Creates a matcher that builds on the pairs by content.
   *
   * @param otherScheme whether most names differ, so that a name of its own is no sign that a
   *     tensor is missing
   */
  LeftoverMatcher(WeightSets weights, boolean otherScheme) {
    this.weights = weights;
    this.otherScheme = otherScheme;
    List<Weight> paired = weights.paired();
    numberedAlike =
        weights.expected.stream().anyMatch(each -> each.name.layer() >= 0)
            && weights.actual.stream().anyMatch(each -> each.name.layer() >= 0)
            && weights.all().noneMatch(Weight::isAnonymous)
            && paired.stream()
                .filter(each -> each.isPairedBy(Basis.CONTENT) || each.isPairedBy(Basis.RULE))
                .allMatch(each -> each.name.layer() == each.partner().name.layer());
  }

  /** Pairs tensors of the same role in the same layer, whatever their values. */
  void matchByRole() {
    BiPredicate<Weight, Weight> specific =
        (one, _) -> otherScheme && one.roles.stream().anyMatch(WeightRole::isSpecific);
    Function<Weight, List<Object>> key = each -> List.of(layerOf(each), each.roles, each.sizes());
    match(key, key, false, specific);
    Function<Weight, List<Object>> ofAnySize =
        each -> List.of(layerOf(each), each.roles, each.sizes().size());
    match(ofAnySize, ofAnySize, false, specific);
  }

  /** Pairs tensors with equal values, first within the modules that are paired already. */
  void matchEqualValues() {
    matchWithinModules();
    Function<Weight, List<Object>> withRoles =
        each -> List.of(layerOf(each), each.roles, each.sizes());
    match(withRoles, withRoles, true, (_, _) -> false);
    Function<Weight, List<Object>> key = each -> List.of(layerOf(each), each.sizes());
    match(key, key, true, (_, _) -> false);
    matchWithinModules();
  }

  /**
   * Pairs the rest of an optimizer's state for each parameter that one of its moments has paired.
   */
  void matchOptimizerState() {
    Map<List<String>, List<String>> modules = NamingRule.modules(weights.paired());
    Map<List<Object>, List<Weight>> actual =
        groups(
            WeightSets.candidates(weights.actual),
            each -> List.of(each.name.module(), each.name.last(1), each.sizes()));
    for (Weight weight : WeightSets.candidates(weights.expected)) {
      List<String> module = modules.get(weight.name.module());
      if (module != null && weight.name.namesTrainingState()) {
        actual
            .getOrDefault(List.<Object>of(module, weight.name.last(1), weight.sizes()), List.of())
            .stream()
            .filter(Weight::isFree)
            .findFirst()
            .ifPresent(other -> weight.pairWith(other, Basis.RULE));
      }
    }
  }

  /** Pairs what is left by its shape, so that a changed tensor is not set aside as unrelated. */
  void matchShapes(Set<Weight> tied) {
    Function<Weight, List<Object>> key = each -> List.of(layerOf(each), each.form());
    match(
        key,
        key,
        false,
        (one, other) ->
            (otherScheme || one.isAnonymous() || other.isAnonymous())
                && !one.sizes().isEmpty()
                && (!tied.contains(one) || isAnonymousMatrix(other, tied))
                && (!tied.contains(other) || isAnonymousMatrix(one, tied)));
  }

  /** An export may hold a tied weight twice after all, with one copy changed. */
  private static boolean isAnonymousMatrix(Weight weight, Set<Weight> tied) {
    return weight.isAnonymous() && weight.sizes().size() > 1 && !tied.contains(weight);
  }

  private void matchWithinModules() {
    Map<List<String>, List<String>> modules = NamingRule.modules(weights.paired());
    match(
        each -> List.of(modules.getOrDefault(each.name.module(), List.of("")), each.sizes()),
        each -> List.of(each.name.module(), each.sizes()),
        true,
        (one, _) -> otherScheme && !one.sizes().isEmpty());
  }

  private long layerOf(Weight weight) {
    return numberedAlike ? weight.name.layer() : -1;
  }

  /**
   * Pairs tensors that have the same key: first those whose values are near, and then in order.
   *
   * @param nearSuffices whether near values are reason enough
   * @param mayDiffer whether two tensors may be paired whatever their values
   */
  private void match(
      Function<Weight, List<Object>> expectedKey,
      Function<Weight, List<Object>> actualKey,
      boolean nearSuffices,
      BiPredicate<Weight, Weight> mayDiffer) {
    BiPredicate<Weight, Weight> guess =
        mayDiffer.and((one, other) -> !one.isGraphConstant() && !other.isGraphConstant());
    Map<List<Object>, List<Weight>> actual = groups(leftovers(weights.actual), actualKey);
    groups(leftovers(weights.expected), expectedKey)
        .forEach(
            (key, own) -> {
              var theirs = new LinkedHashSet<>(actual.getOrDefault(key, List.of()));
              sweep(
                  own,
                  theirs,
                  (one, other) ->
                      (nearSuffices || guess.test(one, other))
                          && distance(one, other) <= GridSample.NEAR);
              sweep(own, theirs, guess);
            });
  }

  private void sweep(
      List<Weight> own, Collection<Weight> theirs, BiPredicate<Weight, Weight> fits) {
    for (Weight weight : own) {
      if (weight.isFree()) {
        theirs.stream()
            .limit(ContentMatcher.WINDOW)
            .filter(other -> fits.test(weight, other))
            .filter(other -> !weight.refuted.contains(other))
            .filter(other -> !weights.haveOtherRoles(weight, other))
            .min(Comparator.comparingDouble(other -> distance(weight, other)))
            .ifPresent(
                other -> {
                  weight.pairWith(other, Basis.CONTENT);
                  theirs.remove(other);
                });
      }
    }
  }

  private static double distance(Weight one, Weight other) {
    return one.sample == null || other.sample == null
        ? Double.POSITIVE_INFINITY
        : one.sample().distanceTo(other.sample());
  }

  private static List<Weight> leftovers(List<Weight> side) {
    return WeightSets.candidates(side).stream()
        .filter(each -> !each.name.namesTrainingState())
        .sorted(Comparator.comparing(each -> each.name, WeightName.BY_INDICES))
        .toList();
  }
}
