package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Pairs an output layer that an export holds beside the embedding, but in another type, where the
 * source holds the two once. No bytes show that tie, so both are compared with the source's tensor.
 *
 * @param tied those that are known to be ties already
 */
record ConvertedTies(WeightSets weights, Set<Weight> tied) {
  /** More embeddings of one shape than this are not tried. */
  private static final int MAX_TRIED = 16;

  /** For each such tensor, the paired one that it repeats. The sides must have been sampled. */
  Map<Weight, Weight> pair() {
    var ties = new LinkedHashMap<Weight, Weight>();
    pair(weights.expected, weights.actual, ties);
    pair(weights.actual, weights.expected, ties);
    return ties;
  }

  private void pair(List<Weight> side, List<Weight> source, Map<Weight, Weight> ties) {
    List<Weight> originals =
        side.stream()
            .filter(each -> !each.isFree() && isTokenMatrix(each) && !each.excluded)
            .limit(MAX_TRIED)
            .toList();
    for (Weight copy : WeightSets.candidates(side)) {
      for (Weight original : originals) {
        if (copy.isFree() && !tied.contains(copy) && isConversion(copy, original)) {
          Weight stored = original.partner();
          var repeated =
              new Weight(
                  stored.entry.withName(copy.name.text(), null),
                  WeightName.of(copy.name.text()),
                  stored.roles,
                  stored.origin,
                  stored.excluded);
          source.add(repeated);
          copy.pairWith(repeated, Basis.RULE);
          ties.put(copy, original);
        }
      }
    }
  }

  private static boolean isConversion(Weight copy, Weight original) {
    return (isTokenMatrix(copy) || (copy.isAnonymous() && copy.sample != null))
        && (copy.values().isQuantized() || copy.values().type() != original.values().type())
        && !copy.name.template().equals(original.name.template())
        && copy.sample().isNear(original.sample());
  }

  private static boolean isTokenMatrix(Weight weight) {
    return weight.sample != null
        && weight.sizes().size() == 2
        && weight.sample().isDistinctive()
        && (weight.roles.contains(WeightRole.HEAD) || TieFinder.namesTokenMatrix(weight));
  }
}
