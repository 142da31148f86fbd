package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The code that computed a tensor.
 *
 * @param module its module's path, or null if it is outside any module
 */
record Attribution(@Nullable String module, List<String> site) {
  /** The digest of a module that ran nothing but casts and copies. */
  static final String NO_ARITHMETIC = "00000000";

  /**
   * A gradient has passed through several modules since the last one that was dumped. The blame
   * goes to the last of them whose operators differ between the runs, and otherwise to the last.
   */
  static Attribution of(TensorNode node) {
    Lineage lineage = node.lineage();
    // A parameter's gradient is its own module's work, even if it was reduced in another's bucket.
    boolean own =
        node.role == TensorRole.GRADIENT
            && (node.derivation().skipsPieces()
                || node.derivations.values().stream()
                    .anyMatch(
                        each ->
                            each.sources().stream()
                                .anyMatch(
                                    source ->
                                        source.role == TensorRole.OUTPUT_GRADIENT
                                            && Objects.equals(source.module, node.module))));
    boolean computed = node.phase != Phase.UPDATE && !node.isModelState() && !own;
    if (lineage == null
        || lineage.modules().isEmpty()
        || !computed
        || node.role == TensorRole.OPERATOR) {
      return new Attribution(ownerOf(node), dumpedSite(node));
    }
    Map<@Nullable String, String> expected = digestsOf(node, Side.EXPECTED);
    Map<@Nullable String, String> actual = digestsOf(node, Side.ACTUAL);
    Side fuller = node.sideWithMoreTerms();
    if (fuller != null && node.difference.isPaired() && node.difference.inferences().isEmpty()) {
      return ofMissingTerm(
          node, fuller, fuller == Side.EXPECTED ? actual.keySet() : expected.keySet());
    }
    List<Attribution> candidates = candidates(node, Side.ACTUAL);
    List<Attribution> changed = new ArrayList<>(candidates(node, Side.EXPECTED));
    changed.removeIf(each -> actual.containsKey(each.module));
    changed.addAll(candidates);
    changed.removeIf(
        each ->
            !node.difference.isPaired()
                || expected
                    .getOrDefault(each.module, NO_ARITHMETIC)
                    .equals(actual.getOrDefault(each.module, NO_ARITHMETIC)));
    // A wrapper that only broadcasts or gathers a weight has other operators too.
    if (!changed.isEmpty()
        && !node.derivation().spansRanks()
        && node.difference.inferences().isEmpty()) {
      return changed.getLast();
    }
    return candidates.isEmpty()
        ? new Attribution(lineage.modules().getLast(), lineage.site())
        : candidates.getLast();
  }

  /**
   * A gradient that lacks a term in one run never passed through some module there. If there is no
   * such module, the term came straight from an addition, in the caller of the module it belongs
   * to.
   */
  private static Attribution ofMissingTerm(
      TensorNode node, Side fuller, Set<@Nullable String> shared) {
    List<Attribution> bypassed =
        candidates(node, fuller).stream().filter(each -> !shared.contains(each.module)).toList();
    if (!bypassed.isEmpty()) {
      return bypassed.getLast();
    }
    var terms = new ArrayList<>(node.gradientSources(fuller));
    terms.removeAll(node.gradientSources(fuller.other()));
    return new Attribution(ownerOf(terms.getLast()), dumpedSite(terms.getLast()));
  }

  /** The line that started backward from a loss, which is where a program scales it. */
  static Attribution ofBackward(TensorNode loss) {
    return new Attribution(null, loss.entry(Side.ACTUAL).provenance().site());
  }

  /** The modules of a tensor's lineage in one run. */
  private static List<Attribution> candidates(TensorNode node, Side side) {
    Lineage lineage = lineageOf(node, side);
    var found = new ArrayList<Attribution>();
    for (int i = 0; lineage != null && i < lineage.modules().size(); i++) {
      boolean last = i == lineage.modules().size() - 1;
      boolean idle = !lineage.digests().isEmpty() && lineage.digests().get(i).equals(NO_ARITHMETIC);
      if (!idle || node.phase == Phase.FORWARD) {
        found.add(
            new Attribution(
                lineage.modules().get(i),
                last || lineage.sites().isEmpty() ? lineage.site() : lineage.sites().get(i)));
      }
    }
    return found;
  }

  private static Map<@Nullable String, String> digestsOf(TensorNode node, Side side) {
    Lineage lineage = lineageOf(node, side);
    var digests = new HashMap<@Nullable String, String>();
    for (int i = 0; lineage != null && i < lineage.digests().size(); i++) {
      digests.put(lineage.modules().get(i), lineage.digests().get(i));
    }
    return digests;
  }

  private static @Nullable Lineage lineageOf(TensorNode node, Side side) {
    return node.isIn(side) ? node.entry(side).provenance().lineage() : null;
  }

  /**
   * With no lineage, a module's input is the work of its caller, and so is its output's gradient.
   */
  private static @Nullable String ownerOf(TensorNode node) {
    String module = node.module;
    if (module == null
        || (node.role != TensorRole.INPUT && node.role != TensorRole.OUTPUT_GRADIENT)) {
      return module;
    }
    return module.isEmpty() ? null : TensorNames.parentOf(module);
  }

  private static List<String> dumpedSite(TensorNode node) {
    Provenance provenance = node.difference.provenanceEntry().provenance();
    Provenance.Producer producer = provenance.producer();
    return producer == null || producer.site().isEmpty() ? provenance.site() : producer.site();
  }
}
