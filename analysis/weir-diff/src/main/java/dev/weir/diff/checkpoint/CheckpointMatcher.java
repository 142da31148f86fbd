package dev.weir.diff.checkpoint;

import dev.weir.base.text.Units;
import dev.weir.diff.align.Alignment;
import dev.weir.diff.align.Link;
import dev.weir.diff.checkpoint.Weight.Basis;
import dev.weir.diff.message.Listing;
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
import java.util.stream.Collectors;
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
  private final List<String> notes = new ArrayList<>();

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
    return !(expected.entries().size() == 1 && actual.entries().size() == 1)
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
      if (other != null) {
        weight.pairWith(other, Basis.NAME);
      }
    }
    if (weights.expected.stream().anyMatch(Weight::isFree)
        && weights.actual.stream().anyMatch(Weight::isFree)) {
      new PrefixMatcher(weights).match();
      matchOtherNames(common);
      noteDoubts();
    }
    Set<Weight> dropped = setAside();
    var items = new HashMap<>(expected.items());
    items.putAll(actual.items());
    weights.all().filter(each -> !isSelected(each)).forEach(dropped::add);
    List<Link> links = new LayoutChooser(weights, items).link();
    return new CheckpointMatch(
        without(expected, weights.expected, dropped),
        without(actual, weights.actual, dropped),
        links,
        notes);
  }

  private void matchOtherNames(boolean common) throws IOException {
    int named = weights.paired().size();
    int near = new ContentMatcher(weights).match();
    boolean otherScheme = named == 0 || near > named;
    boolean related = near > 0 || (named > 0 && weights.all().anyMatch(Weight::isAnonymous));
    var rule = new NamingRule(weights);
    rule.apply();
    var leftovers = new LeftoverMatcher(weights, otherScheme);
    leftovers.matchByRole();
    if (related || weights.paired().size() > named) {
      leftovers.matchEqualValues();
      rule.apply();
      leftovers.matchShapes(ties().keySet());
    }
    // One odd name among equal ones is no naming scheme, and would keep a model from loading.
    List<Weight> odd =
        weights.paired().stream()
            .filter(each -> each.isPairedBy(Basis.CONTENT) || each.isPairedBy(Basis.RULE))
            .filter(each -> !otherScheme && !common)
            .filter(each -> !each.isAnonymous() && !each.partner().isAnonymous())
            .toList();
    boolean madeUp =
        weights
            .all()
            .anyMatch(each -> each.isAnonymous() && !each.isFree() && !each.isPairedBy(Basis.NAME));
    RenameWriter.optionsFor(weights)
        .filter(_ -> !madeUp || !odd.isEmpty())
        .ifPresent(
            options ->
                notes.add(
                    (odd.isEmpty()
                            ? "to pair these tensors by name, add "
                            : "some unpaired tensors seem to have other names; to pair them, add ")
                        + options));
    odd.forEach(Weight::unpair);
  }

  private void noteDoubts() {
    Listing.of(
            "tensors seem to be exchanged, since names and values disagree: ",
            weights.expected.stream()
                .filter(this::isSelected)
                .flatMap(
                    each ->
                        each.refuted.stream()
                            .filter(other -> hasValuesOf(each, other))
                            .map(other -> quoted(other) + " has the values of " + quoted(each))))
        .ifPresent(notes::add);
    if (weights.all().anyMatch(Weight::isOnnx)
        && weights
            .all()
            .anyMatch(
                each ->
                    each.isFree()
                        && !each.isOnnx()
                        && each.roles.contains(WeightRole.VARIANCE)
                        && isSelected(each))) {
      notes.add(
          "the export may have folded batch norms into the layers before them, which changes those layers' weights");
    }
    long anonymous =
        weights.paired().stream()
            .filter(each -> each.isPairedBy(Basis.CONTENT) && isSelected(each))
            .filter(each -> each.isAnonymous() || each.partner().isAnonymous())
            .count();
    if (anonymous > 0) {
      notes.add(
          "paired %s by shape and values alone, which does not show that the graph uses them in the right places"
              .formatted(Units.groupedCount(anonymous, "tensor")));
    }
  }

  private static boolean hasValuesOf(Weight weight, Weight other) {
    return weight.sample != null
        && other.sample != null
        && weight.sample().isDistinctive()
        && weight.sample().isNear(other.sample());
  }

  /** The unpaired tensors that need no counterpart. */
  private Set<Weight> setAside() throws IOException {
    Map<Weight, Weight> ties = ties();
    // A tie is only as good as the comparison of its original.
    ties.entrySet().removeIf(tie -> !isSelected(tie.getKey()) || !isSelected(tie.getValue()));
    Listing.of(
            "tied weights, which the other side stores once: ",
            ties.entrySet().stream()
                .map(tie -> quoted(tie.getKey()) + " is " + quoted(tie.getValue())))
        .ifPresent(notes::add);
    var dropped = new HashSet<>(ties.keySet());
    List<Weight> own = unpairedConstants(weights.expected);
    List<Weight> theirs = unpairedConstants(weights.actual);
    // If both sides have some, one may be the other, changed and renamed.
    if (own.isEmpty() || theirs.isEmpty()) {
      List<Weight> constants = own.isEmpty() ? theirs : own;
      dropped.addAll(constants);
      Listing.of(
              "set aside %s that only the %s side's graph has: "
                  .formatted(
                      Units.groupedCount(constants.size(), "constant"),
                      own.isEmpty() ? "actual" : "expected"),
              constants.stream().map(CheckpointMatcher::quoted))
          .ifPresent(notes::add);
    }
    return dropped;
  }

  private Map<Weight, Weight> ties() throws IOException {
    var ties = new LinkedHashMap<>(new TieFinder(weights, weights.expected, actual.items()).find());
    ties.putAll(new TieFinder(weights, weights.actual, expected.items()).find());
    return ties;
  }

  private List<Weight> unpairedConstants(List<Weight> side) {
    return side.stream()
        .filter(each -> each.isFree() && each.isGraphConstant() && isSelected(each))
        .toList();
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
              origin == null ? null : origin.file(),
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

  private static TensorSet without(TensorSet set, List<Weight> side, Set<Weight> dropped) {
    Set<String> names =
        side.stream()
            .filter(each -> !dropped.contains(each))
            .map(each -> each.entry.name())
            .collect(Collectors.toSet());
    return set.select(names::contains, null);
  }

  private static boolean isOfFile(TensorEntry entry) {
    return entry.position().step() == null
        && entry.position().rank() == null
        && entry.provenance().role() == null
        && entry.shard() == null
        && (!entry.isReadable()
            || (entry.content() instanceof TensorEntry.Elements all && all.keys() == null));
  }

  private static String quoted(Weight weight) {
    return "`" + weight.entry.name() + "`";
  }
}
