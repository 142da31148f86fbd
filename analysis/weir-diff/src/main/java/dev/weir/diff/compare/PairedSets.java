package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.Aligner;
import dev.weir.diff.align.Alignment;
import dev.weir.diff.align.Link;
import dev.weir.diff.align.TensorDistance;
import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The differences of two sets, each in execution order.
 *
 * @param counted those that decide the verdict
 * @param aligned those of the inferred pairing, with state and all that is unpaired
 */
record PairedSets(List<Difference> counted, List<Difference> aligned) {
  /** Compares the pairs by name, and nothing else. */
  static PairedSets byName(Pairing pairing, ComparedPairs results) throws IOException {
    List<Difference> named = compare(pairing, pairing.byName(), results, PairedSets::counts);
    return new PairedSets(named, conclusive(named));
  }

  /** Compares the tensors of two files, whose inferred pairs count like those by name. */
  static PairedSets ofFiles(Pairing pairing, ComparedPairs results, boolean common)
      throws IOException {
    PairedSets all = byName(pairing, results);
    return common
        ? new PairedSets(all.counted.stream().filter(Difference::isPaired).toList(), all.aligned)
        : all;
  }

  /**
   * Compares the pairs by name, then infers further pairs with their help, and compares those.
   *
   * @param merged whether the sets are logical runs, in which the gradients that the optimizer saw
   *     count too
   */
  static PairedSets inferred(
      Pairing pairing,
      ComparedPairs results,
      OrderedExecutor executor,
      boolean common,
      boolean merged)
      throws IOException {
    var _ = byName(pairing, results);
    var alignment = new Alignment(pairing.byName());
    var aligner =
        new Aligner(pairing.steps(), alignment, new TensorDistance(executor, results::outcomeOf));
    aligner.infer();
    var _ = compare(pairing, alignment, results, TensorPair::isPaired);
    aligner.withdrawRefuted();
    List<Difference> all = compare(pairing, alignment, results, _ -> true);
    List<Difference> aligned = conclusive(all);
    List<Difference> paired =
        all.stream()
            .filter(Difference::isPaired)
            .filter(
                each ->
                    !each.provenanceEntry().provenance().isState()
                        || (merged && ModelTensors.isAppliedGradient(each.provenanceEntry())))
            .toList();
    if (common) {
      return new PairedSets(
          paired.stream().filter(each -> !isMaskInTwoForms(each)).toList(), aligned);
    }
    var certain = new Alignment(pairing.byName());
    for (Link link : alignment.links()) {
      if (link.inferences().equals(Set.of(Inference.SAME_OPERATOR))) {
        certain.add(link);
      }
    }
    List<Difference> counted = compare(pairing, certain, results, PairedSets::counts);
    // Dumps that hold only operators' results have nothing else to go by.
    return new PairedSets(counted.isEmpty() ? paired : counted, aligned);
  }

  /** One attention kernel takes its mask as flags, and another as numbers to add to the scores. */
  static boolean isMaskInTwoForms(Difference difference) {
    TensorEntry expected = difference.expected();
    TensorEntry actual = difference.actual();
    return expected != null
        && actual != null
        && difference.verdict() == Verdict.DIFFERENT
        && expected.provenance().role() == TensorRole.INPUT
        && expected.name().contains("mask")
        && expected.numeric().type().isIntegral() != actual.numeric().type().isIntegral();
  }

  /** Leaves out the pairs that had no statistic in common, which count as unread. */
  static List<Difference> conclusive(List<Difference> differences) {
    return differences.stream().filter(each -> each.verdict() != Verdict.INCONCLUSIVE).toList();
  }

  private static List<Difference> compare(
      Pairing pairing, Alignment alignment, ComparedPairs results, Predicate<TensorPair> wanted)
      throws IOException {
    return results.compare(
        pairing.pairs(alignment).stream()
            .filter(wanted.and(pair -> !UnreadComparer.appliesTo(pair)))
            .toList(),
        alignment);
  }

  private static boolean counts(TensorPair pair) {
    Provenance provenance = pair.entry().provenance();
    return !provenance.isState() && (pair.isPaired() || !provenance.isOperator());
  }
}
