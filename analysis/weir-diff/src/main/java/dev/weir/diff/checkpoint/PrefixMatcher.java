package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Pairs names that differ only in a prefix, in wrappers or in separators. Values choose among the
 * prefixes, as between a model and its moving average, but never among the tensors under one.
 */
record PrefixMatcher(WeightSets weights) {
  private static final int MAX_PREFIX_SEGMENTS = 8;

  /** Of the names that share an ending, such as {@code weight}, only the shortest are tried. */
  private static final int MAX_NAMESAKES = 8;

  /** Each round finds one prefix, such as that of one file in a folder. */
  private static final int MAX_ROUNDS = 16;

  private record Prefixes(List<String> expected, List<String> actual) {
    boolean isInsertion() {
      return expected.isEmpty() || actual.isEmpty();
    }

    int length() {
      return expected.size() + actual.size();
    }
  }

  /** A name whose first segments have been cut off. */
  private record Cut(Weight weight, List<String> prefix) {
    /** Prefixes that end alike are found again without that end. */
    boolean mayMatch(Cut other) {
      boolean derived = weight.name.isDerived() || other.weight.name.isDerived();
      return (prefix.isEmpty()
              || other.prefix.isEmpty()
              || !prefix.getLast().equals(other.prefix.getLast()))
          && (!derived || weight.sizes().equals(other.weight.sizes()));
    }
  }

  private record Proposal(Prefixes prefixes, Map<Weight, Weight> pairs) {}

  void match() throws IOException {
    for (int round = 0; round < MAX_ROUNDS && matchOnePrefix(); round++) {
      // Each round pairs what it finds.
    }
  }

  private boolean matchOnePrefix() throws IOException {
    List<Weight> expected = weights.expected.stream().filter(Weight::isFree).toList();
    List<Weight> actual = weights.actual.stream().filter(Weight::isFree).toList();
    List<Proposal> proposals = propose(expected, actual);
    int most = proposals.stream().mapToInt(each -> each.pairs.size()).max().orElse(0);
    // The names decide first: with two layers exchanged, half of the model agrees in its values.
    List<Proposal> leading =
        proposals.stream()
            .filter(each -> 2 * each.pairs.size() > most)
            .sorted(
                Comparator.<Proposal>comparingInt(each -> -each.pairs.size())
                    .thenComparingInt(each -> each.prefixes.length()))
            .limit(MAX_NAMESAKES * MAX_NAMESAKES)
            .toList();
    boolean wholeSide =
        expected.size() == weights.expected.size()
            && 2 * most > Math.min(expected.size(), actual.size());
    Proposal best = null;
    double bestScore = -1;
    for (Proposal each : leading) {
      if (isCredible(each, wholeSide)) {
        double score = leading.size() == 1 ? 0 : agreement(each);
        if (score > bestScore) {
          best = each;
          bestScore = score;
        }
      }
    }
    if (best != null) {
      best.pairs.forEach((one, other) -> one.pairWith(other, Basis.PREFIX));
    }
    return best != null;
  }

  private List<Proposal> propose(List<Weight> expected, List<Weight> actual) {
    Map<String, List<Cut>> actualCuts = cutsByEnding(actual);
    Map<String, List<Cut>> expectedCuts = cutsByEnding(expected);
    var found = new LinkedHashMap<Prefixes, Map<Weight, Weight>>();
    expectedCuts.forEach(
        (ending, own) -> {
          List<Cut> theirs = actualCuts.getOrDefault(ending, List.of());
          for (Cut one : shortest(own)) {
            for (Cut other : shortest(theirs)) {
              if (one.mayMatch(other)) {
                found
                    .computeIfAbsent(
                        new Prefixes(one.prefix, other.prefix), _ -> new LinkedHashMap<>())
                    .putIfAbsent(one.weight, other.weight);
              }
            }
          }
        });
    var proposals = new ArrayList<Proposal>();
    found.forEach((prefixes, pairs) -> proposals.add(new Proposal(prefixes, pairs)));
    return proposals;
  }

  private static List<Cut> shortest(List<Cut> cuts) {
    return cuts.size() <= MAX_NAMESAKES
        ? cuts
        : cuts.stream()
            .sorted(Comparator.comparingInt(each -> each.prefix.size()))
            .limit(MAX_NAMESAKES)
            .toList();
  }

  private static Map<String, List<Cut>> cutsByEnding(List<Weight> side) {
    var cuts = new LinkedHashMap<String, List<Cut>>();
    for (Weight weight : side) {
      List<String> segments = weight.name.segments();
      for (int cut = 0; cut < Math.min(segments.size(), MAX_PREFIX_SEGMENTS + 1); cut++) {
        String ending = String.join(".", segments.subList(cut, segments.size())).replace('_', '.');
        if (!weight.isAnonymous() || weight.name.isDerived()) {
          cuts.computeIfAbsent(ending, _ -> new ArrayList<>())
              .add(new Cut(weight, segments.subList(0, cut)));
        }
      }
    }
    return cuts;
  }

  /**
   * Whether two prefixes hold the same thing, and are not just two modules of one kind.
   *
   * @param wholeSide whether nothing is paired yet, and the proposal may cover most of one side
   */
  private boolean isCredible(Proposal proposal, boolean wholeSide) throws IOException {
    // Such a pair would hide that the tensors of the other side have no counterpart.
    if (proposal.pairs.entrySet().stream()
        .allMatch(pair -> pair.getKey().excluded != pair.getValue().excluded)) {
      return false;
    }
    Prefixes prefixes = proposal.prefixes;
    if (prefixes.length() == 0 || (wholeSide && prefixes.isInsertion())) {
      return true;
    }
    Map.Entry<Weight, Weight> first = proposal.pairs.entrySet().iterator().next();
    if (weights.haveOtherRoles(first.getKey(), first.getValue())
        || first.getKey().name.layer() != first.getValue().name.layer()) {
      return false;
    }
    long modules =
        proposal.pairs.keySet().stream().map(each -> each.name.module()).distinct().count();
    if (prefixes.isInsertion()) {
      return modules > 1;
    }
    return modules > 1
        && numbersOf(prefixes.expected).equals(numbersOf(prefixes.actual))
        && (wholeSide || 2 * agreement(proposal) > proposal.pairs.size());
  }

  private static List<Long> numbersOf(List<String> prefix) {
    return WeightName.of(String.join(".", prefix)).indices();
  }

  /** The number of pairs that agree, where a near pair counts for less than an equal one. */
  private double agreement(Proposal proposal) throws IOException {
    weights.sample(
        Stream.concat(proposal.pairs.keySet().stream(), proposal.pairs.values().stream()));
    double total = 0;
    for (Map.Entry<Weight, Weight> pair : proposal.pairs.entrySet()) {
      Weight one = pair.getKey();
      Weight other = pair.getValue();
      if (one.sample != null && other.sample != null && !one.excluded && !other.excluded) {
        total += Math.max(0.001, 1 - one.sample().distanceTo(other.sample()));
      }
    }
    return total;
  }
}
