package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Learns from the pairs by content how one side's names give the other's. It then overrules the
 * pairs that break the rule, since those tensors have been exchanged, and pairs those whose values
 * differ or say nothing.
 */
record NamingRule(WeightSets weights) {
  /** The tensors that are the same in each layer. */
  private record Family(String template, int axes) {
    static Family of(Weight weight) {
      return new Family(weight.name.template(), weight.sizes().size());
    }
  }

  private record Families(Family expected, Family actual) {}

  void apply() {
    named().stream()
        .filter(each -> weights.haveOtherRoles(each, each.partner()))
        .forEach(Weight::refute);
    pairExchangedWords();
    pairEqualIndices();
    votes().values().forEach(NamingRule::pairInOrder);
    refuteStrayVectors();
    refuteStrayConstants(weights.expected);
    refuteStrayConstants(weights.actual);
  }

  /** For each module of the expected side, the one module that its tensors are paired into. */
  static Map<List<String>, List<String>> modules(List<Weight> paired) {
    var counterparts = new HashMap<List<String>, List<String>>();
    for (Weight weight : paired) {
      counterparts.merge(
          weight.name.module(),
          weight.partner().name.module(),
          (one, other) -> one.equals(other) ? one : List.of());
    }
    counterparts.remove(List.<String>of());
    counterparts.values().removeIf(List::isEmpty);
    return counterparts;
  }

  /** The pairs by content whose names mean something. */
  private List<Weight> named() {
    return weights.pairedBy(Basis.CONTENT).stream()
        .filter(each -> !each.isAnonymous() && !each.partner().isAnonymous())
        .toList();
  }

  private Map<Families, List<Weight>> votes() {
    return groups(named(), each -> new Families(Family.of(each), Family.of(each.partner())));
  }

  /** Finds cycles such as {@code left.weight = right/kernel, right.weight = left/kernel}. */
  private void pairExchangedWords() {
    List<Weight> own = named();
    List<Weight> theirs = own.stream().map(Weight::partner).toList();
    Set<String> shared = wordsOf(own);
    shared.retainAll(wordsOf(theirs));
    Function<Weight, List<String>> telling =
        each ->
            each.name.words().stream()
                .filter(word -> shared.contains(word) || Character.isDigit(word.charAt(0)))
                .toList();
    Function<Weight, List<Object>> key = each -> List.of(each.sizes(), telling.apply(each));
    Map<List<Object>, List<Weight>> theirsByKey = groups(theirs, key);
    var namesakes = new HashMap<Weight, Weight>();
    groups(own, key)
        .forEach(
            (words, group) -> {
              List<Weight> others = theirsByKey.getOrDefault(words, List.of());
              if (group.size() == 1 && others.size() == 1) {
                namesakes.put(group.getFirst(), others.getFirst());
              }
            });
    for (Weight start : own) {
      var cycle = new LinkedHashMap<Weight, Weight>();
      Weight at = start;
      for (Weight next = namesakes.remove(at); next != null; next = namesakes.remove(at)) {
        cycle.put(at, next);
        at = next.partner();
      }
      // A word that one name has and another lacks may mean something else in the other scheme.
      long lengths = cycle.keySet().stream().map(telling).map(List::size).distinct().count();
      if (at.equals(start) && cycle.size() > 1 && lengths == 1) {
        cycle.forEach(NamingRule::overrule);
      }
    }
  }

  /** Pairs two families that number their layers alike. The best supported go first. */
  private void pairEqualIndices() {
    Map<Family, Map<List<Long>, Weight>> expected = families(weights.expected);
    Map<Family, Map<List<Long>, Weight>> actual = families(weights.actual);
    Map<Families, List<Weight>> votes = votes();
    Map<Family, List<Families>> ofExpected =
        groups(List.copyOf(votes.keySet()), Families::expected);
    Map<Family, List<Families>> ofActual = groups(List.copyOf(votes.keySet()), Families::actual);
    var ranked = new ArrayList<>(votes.entrySet());
    ranked.sort(Comparator.comparingInt(each -> -each.getValue().size()));
    for (Map.Entry<Families, List<Weight>> vote : ranked) {
      Families families = vote.getKey();
      Map<List<Long>, Weight> own = expected.getOrDefault(families.expected, Map.of());
      Map<List<Long>, Weight> theirs = actual.getOrDefault(families.actual, Map.of());
      if (own.isEmpty() || theirs.isEmpty()) {
        continue;
      }
      boolean exclusive =
          ofExpected.getOrDefault(families.expected, List.of()).size() == 1
              && ofActual.getOrDefault(families.actual, List.of()).size() == 1;
      boolean lacksLayers =
          exclusive
              && isLayered(own)
              && isLayered(theirs)
              && (own.keySet().containsAll(theirs.keySet())
                  || theirs.keySet().containsAll(own.keySet()));
      if (lacksLayers || own.keySet().equals(theirs.keySet())) {
        own.forEach(
            (indices, weight) -> {
              Weight other = theirs.get(indices);
              if (other != null && isOpen(weight) && isOpen(other)) {
                overrule(weight, other);
              }
            });
      } else if (exclusive && own.size() == theirs.size()) {
        pairInOrder(List.copyOf(own.values()), List.copyOf(theirs.values()));
      } else {
        continue;
      }
      expected.remove(families.expected);
      actual.remove(families.actual);
    }
  }

  /** Schemes number layers differently, as 0, 2, 4 and 0, 1, 2, but they keep their order. */
  private static void pairInOrder(List<Weight> family) {
    pairInOrder(family, family.stream().map(Weight::partner).toList());
  }

  private static void pairInOrder(List<Weight> expected, List<Weight> actual) {
    Comparator<Weight> order = Comparator.comparing(each -> each.name, WeightName.BY_INDICES);
    List<Weight> own = expected.stream().sorted(order).toList();
    List<Weight> theirs = actual.stream().sorted(order).toList();
    for (int i = 0; i < own.size(); i++) {
      Weight weight = own.get(i);
      boolean kept = !weight.isFree() && weight.partner().equals(theirs.get(i));
      if (!kept && isOpen(weight) && isOpen(theirs.get(i))) {
        overrule(weight, theirs.get(i));
      }
    }
  }

  /** A bias belongs in the module to which its weight has gone. */
  private void refuteStrayVectors() {
    Map<List<String>, List<String>> modules =
        modules(weights.paired().stream().filter(each -> each.sizes().size() > 1).toList());
    Set<List<Object>> places =
        weights.actual.stream()
            .map(each -> List.<Object>of(each.name.module(), each.sizes()))
            .collect(Collectors.toSet());
    for (Weight weight : named()) {
      List<String> module = modules.get(weight.name.module());
      if (module != null
          && !module.equals(weight.partner().name.module())
          && places.contains(List.<Object>of(module, weight.sizes()))) {
        weight.refute();
      }
    }
  }

  /** A norm's ones equal any other's, so they must have the same counterpart in every layer. */
  private static void refuteStrayConstants(List<Weight> side) {
    List<Weight> paired =
        side.stream()
            .filter(each -> !each.isFree() && !each.isAnonymous() && !each.partner().isAnonymous())
            .filter(
                each ->
                    each.name.isInNamedModuleOfLayer()
                        && each.partner().name.isInNamedModuleOfLayer())
            .toList();
    for (List<Weight> family : groups(paired, Family::of).values()) {
      groups(family, each -> Family.of(each.partner())).values().stream()
          .filter(alike -> 2 * alike.size() <= family.size())
          .flatMap(List::stream)
          .filter(
              each ->
                  each.isPairedBy(Basis.CONTENT)
                      && each.sample != null
                      && !each.sample().isDistinctive())
          .forEach(Weight::refute);
    }
  }

  private static void overrule(Weight expected, Weight actual) {
    if (expected.isFree() || !expected.partner().equals(actual)) {
      expected.refute();
      actual.refute();
    }
    expected.pairWith(actual, Basis.RULE);
  }

  private static boolean isOpen(Weight weight) {
    return weight.isFree() || weight.isPairedBy(Basis.CONTENT);
  }

  private static boolean isLayered(Map<List<Long>, Weight> family) {
    return family.values().iterator().next().name.layer() >= 0;
  }

  /** The members of each family, by their indices. */
  private static Map<Family, Map<List<Long>, Weight>> families(List<Weight> side) {
    var families = new HashMap<Family, Map<List<Long>, Weight>>();
    for (Weight weight : side) {
      families
          .computeIfAbsent(Family.of(weight), _ -> new LinkedHashMap<>())
          .putIfAbsent(weight.name.indices(), weight);
    }
    return families;
  }

  private static Set<String> wordsOf(List<Weight> side) {
    var words = new HashSet<String>();
    side.forEach(each -> words.addAll(each.name.words()));
    return words;
  }

  static <T, K> Map<K, List<T>> groups(List<T> items, Function<T, K> key) {
    return items.stream()
        .collect(Collectors.groupingBy(key, LinkedHashMap::new, Collectors.toList()));
  }
}
