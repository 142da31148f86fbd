package dev.weir.diff.checkpoint;

import dev.weir.diff.align.Alignment;
import dev.weir.diff.align.Link;
import dev.weir.diff.checkpoint.Weight.Basis;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorOrigin;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.settings.NameFilter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Pairs the tensors of two files or checkpoints. Equal names go first, then names that differ by a
 * prefix, then values, which the names may overrule. It looks at all tensors, since those that are
 * not selected still show the naming rule.
 */
public final class CheckpointMatcher {
  private final TensorSet expected;
  private final TensorSet actual;
  private final NameFilter filter;
  private final WeightSets weights;
  private final CheckpointNotes notes = new CheckpointNotes();

  /**
   * Prepares to pair two sets to which it {@link #appliesTo applies}.
   *
   * @param rename gives the names by which the actual tensors are selected and paired
   */
  public CheckpointMatcher(
      TensorSet expected,
      TensorSet actual,
      UnaryOperator<String> rename,
      NameFilter filter,
      OrderedExecutor executor) {
    this.expected = expected;
    this.actual = actual;
    this.filter = filter;
    weights =
        new WeightSets(weightsOf(expected, name -> name), weightsOf(actual, rename), executor);
  }

  /** Whether both sets hold plain tensors of files, and are not just one tensor each. */
  public static boolean appliesTo(TensorSet expected, TensorSet actual) {
    return !(expected.hasOneTensor() && actual.hasOneTensor())
        && Stream.of(expected, actual)
            .flatMap(set -> set.entries().stream())
            .allMatch(CheckpointMatcher::isOfFile);
  }

  /**
   * Adds to the pairs by name.
   *
   * @param common whether to pair even a few odd names among many equal ones
   */
  public CheckpointMatch match(Alignment byName, boolean common) throws IOException {
    var ofActual = new IdentityHashMap<TensorEntry, Weight>();
    weights.actual.forEach(each -> ofActual.put(each.entry, each));
    for (Weight weight : weights.expected) {
      Link link = byName.ofExpected(weight.entry);
      Weight other = link == null ? null : ofActual.get(link.actual());
      if (other != null && !areOfOtherModules(weight, other)) {
        weight.pairWith(other, Basis.NAME);
      }
    }
    if (weights.expected.stream().anyMatch(Weight::isFree)
        && weights.actual.stream().anyMatch(Weight::isFree)) {
      new PrefixMatcher(weights).match();
      matchOtherNames(common);
    }
    Set<Weight> dropped = setAside();
    weights.all().filter(each -> !isSelected(each)).forEach(dropped::add);
    List<Weight> own = without(weights.expected, dropped);
    List<Weight> theirs = without(weights.actual, dropped);
    notes.addDoubts(own, theirs);
    if (common) {
      notes.addUncompared(own, theirs);
    }
    var items = new HashMap<>(expected.items());
    items.putAll(actual.items());
    return new CheckpointMatch(
        expected.withEntries(own.stream().map(each -> each.entry).toList()),
        actual.withEntries(theirs.stream().map(each -> each.entry).toList()),
        new LayoutChooser(weights, items).link(),
        notes.all);
  }

  /** Two exports may make up the same name for different weights. */
  private static boolean areOfOtherModules(Weight one, Weight other) {
    return one.name.isDerived()
        && other.name.isDerived()
        && one.entry.name().equals(other.entry.name())
        && !one.name.segments().equals(other.name.segments());
  }

  private void matchOtherNames(boolean common) throws IOException {
    int equal = weights.pairedBy(Basis.NAME).size();
    int named = weights.paired().size();
    int near = new ContentMatcher(weights).match();
    // Schemes that differ may still agree on the biases, apart from a prefix.
    boolean otherScheme =
        named == 0 || near > named || (equal == 0 && near > 1 && 2 * near > named);
    var rule = new NamingRule(weights);
    rule.apply();
    var leftovers = new LeftoverMatcher(weights, otherScheme);
    leftovers.matchByRole();
    if (near > 0
        || weights.paired().size() > named
        || (named > 0 && weights.all().anyMatch(Weight::isAnonymous))) {
      leftovers.matchEqualValues();
      rule.apply();
      leftovers.matchShapes(ties().keySet());
      leftovers.matchOptimizerState();
    }
    // An odd name, or another layer's number, is no naming scheme, and keeps a model from loading.
    // Nor have results one: only its name says what a result is.
    boolean scheme =
        otherScheme && weights.all().anyMatch(each -> !each.isFree() && each.isParameter());
    List<Weight> odd =
        weights.paired().stream()
            .filter(
                each -> !common && (each.isPairedBy(Basis.CONTENT) || each.isPairedBy(Basis.RULE)))
            .filter(each -> !scheme || each.name.isRenumbered(each.partner().name))
            .filter(each -> !each.isAnonymous() && !each.partner().isAnonymous())
            .filter(each -> !TieFinder.isTieUnderTwoNames(each, each.partner()))
            .toList();
    // With no values in common, the pairs by role are too weak a basis for a rule.
    if (near > 0 || weights.paired().size() == named) {
      notes.addRename(weights, !odd.isEmpty());
    }
    odd.forEach(Weight::unpair);
  }

  /** The unpaired tensors that need no counterpart. */
  private Set<Weight> setAside() throws IOException {
    Map<Weight, Weight> ties = ties();
    // A tie is only as good as the comparison of its original.
    ties.entrySet().removeIf(tie -> !isSelected(tie.getKey()) || !isSelected(tie.getValue()));
    var dropped = new HashSet<>(ties.keySet());
    ties.putAll(new ConvertedTies(weights, dropped).pair());
    ties.keySet().removeIf(Weight::isGraphConstant);
    notes.addTies(ties);
    List<Weight> own = without(weights.expected, dropped);
    List<Weight> theirs = without(weights.actual, dropped);
    dropped.addAll(setAside("expected", own, theirs));
    dropped.addAll(setAside("actual", theirs, own));
    return dropped;
  }

  private List<Weight> setAside(String name, List<Weight> side, List<Weight> otherSide) {
    var optional = new OptionalTensors(side, otherSide, this::isSelected);
    List<Weight> constants = optional.constants();
    List<Weight> counters = optional.batchCounters();
    notes.addConstants(name, constants);
    notes.addBatchCounters(counters);
    return Stream.concat(constants.stream(), counters.stream()).toList();
  }

  private Map<Weight, Weight> ties() throws IOException {
    var ties = new LinkedHashMap<>(new TieFinder(weights, weights.expected, actual.items()).find());
    ties.putAll(new TieFinder(weights, weights.actual, expected.items()).find());
    return ties;
  }

  /** An inferred pair is selected, or excluded, by either of its names. */
  private boolean isSelected(Weight weight) {
    if (weight.isFree() || weight.isPairedBy(Basis.NAME)) {
      return filter.accepts(weight.name.text());
    }
    Weight other = weight.partner();
    return !weight.excluded
        && !other.excluded
        && (filter.accepts(weight.name.text()) || filter.accepts(other.name.text()));
  }

  private List<Weight> weightsOf(TensorSet set, UnaryOperator<String> rename) {
    var kept = new NameFilter(List.of(), filter.excluded());
    var roles = new HashMap<String, Set<WeightRole>>();
    var all = new ArrayList<Weight>();
    for (TensorEntry entry : set.entries()) {
      TensorOrigin origin = set.originOf(entry);
      WeightName name = nameOf(entry, rename.apply(entry.name()), origin);
      all.add(
          new Weight(
              entry,
              name,
              roles.computeIfAbsent(name.template(), _ -> name.roles()),
              origin,
              !kept.accepts(name.text())));
    }
    return all;
  }

  /** A made-up name is read as the one that the tensor had in its module. */
  private static WeightName nameOf(TensorEntry entry, String text, @Nullable TensorOrigin origin) {
    if (origin == null
        || origin.module() == null
        || !entry.isReadable()
        || !WeightName.looksGenerated(text)) {
      return WeightName.of(text);
    }
    String leaf = entry.numeric().shape().size() > 1 ? ".weight" : ".bias";
    return WeightName.of(text, origin.module() + leaf);
  }

  private static List<Weight> without(List<Weight> side, Set<Weight> dropped) {
    return side.stream().filter(each -> !dropped.contains(each)).toList();
  }

  private static boolean isOfFile(TensorEntry entry) {
    return entry.position().step() == null
        && entry.position().rank() == null
        && entry.provenance().role() == null
        && entry.shard() == null
        && (!entry.isReadable()
            || (entry.content() instanceof TensorEntry.Elements all && all.keys() == null));
  }
}
