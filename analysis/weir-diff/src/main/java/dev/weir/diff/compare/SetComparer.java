package dev.weir.diff.compare;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.assess.Assessor;
import dev.weir.diff.checkpoint.CheckpointMatch;
import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.logical.LogicalRuns;
import dev.weir.diff.message.ComparisonRemarks;
import dev.weir.diff.message.Listing;
import dev.weir.diff.message.NothingCompared;
import dev.weir.diff.numerics.PairComparer;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.set.UnreadFilter;
import dev.weir.diff.setup.SetupComparer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Pairs the selected tensors of two sets, compares each pair, and assigns blame.
 *
 * @param logical the runs that the sets are, if they were merged from ranks or passes
 * @param files how the sets correspond, if they are files and not runs
 */
record SetComparer(
    CompareOptions options,
    @Nullable LogicalRuns logical,
    @Nullable CheckpointMatch files,
    OneSidedValues oneSided,
    DriftMarker drifts,
    OrderedExecutor executor,
    ReadProgress progress) {
  /**
   * Compares two sets.
   *
   * @param good a second good run, whose errors widen the tolerance
   */
  Comparison compare(TensorSet expected, TensorSet actual, @Nullable TensorSet good, boolean assess)
      throws IOException {
    var warnings = new ArrayList<>(unmatchedPatterns(expected));
    warnings.addAll(expected.warnings());
    warnings.addAll(actual.warnings());

    TensorSet gathered = expected.gatherShardsAgainst(actual);
    TensorSet gatheredActual = actual.gatherShardsAgainst(expected);
    var pairing = new Pairing(gathered, gatheredActual, options::renamed);
    if (files != null) {
      pairing.adopt(files.links());
    }
    boolean sharesNames = !pairing.byName().links().isEmpty();
    if (!sharesNames && !options.common() && !(hasRoles(expected) && hasRoles(actual))) {
      throw NothingCompared.noPairs(
          gathered, gatheredActual, files == null ? List.of() : files.notes());
    }
    Pairing noise = good == null ? null : pairNoise(good, gathered, warnings);

    var results =
        new ComparedPairs(new PairComparer(options.tolerance(), executor, progress), noise);
    PairedSets paired =
        pair(pairing, results, assess || !sharesNames || verdictNeedsInference(expected, actual));
    Predicate<TensorPair> isSetAside = oneSided::includes;
    List<TensorPair> unreadPairs = unreadPairs(pairing);
    List<UnreadInput> unread =
        unreadInput(
            unreadPairs.stream().filter(isSetAside.negate()).toList(), paired.counted(), expected);
    List<Difference> tensors = drifts.mark(PairedSets.conclusive(paired.counted()));
    List<Difference> aligned = drifts.mark(paired.aligned());
    if (tensors.isEmpty()
        || Stream.concat(tensors.stream(), aligned.stream())
            .noneMatch(SetComparer::comparesResults)) {
      throw sharesNames && !unread.isEmpty()
          ? NothingCompared.noValues(unread)
          : NothingCompared.noPairs(gathered, gatheredActual);
    }

    warnings.addAll(ComparisonRemarks.warnings(tensors));
    Divergence first = DivergenceFinder.findFirst(tensors);
    var notes = new ArrayList<>(ComparisonRemarks.changedItems(expected, actual));
    if (first != null) {
      notes.addAll(ComparisonRemarks.earlierDivergences(first, unread));
    }
    notes.addAll(ComparisonRemarks.quantizations(tensors));
    ScaleConventions.packingNote(tensors).ifPresent(notes::add);
    notes.addAll(drifts.notes());
    notes.addAll(PairingNotes.of(aligned, options.common()));
    Listing.of(
            "set aside the unread values that only one side has: ",
            unreadPairs.stream().filter(isSetAside).map(pair -> "`" + pair.entry().name() + "`"))
        .ifPresent(notes::add);
    if (files != null) {
      notes.addAll(files.notes());
    }
    List<SetupDifference> setup =
        assess ? SetupComparer.compare(expected, actual, aligned) : List.of();
    Assessment assessment =
        assess
            ? new Assessor(
                    options.common(),
                    options.noise() != null,
                    logical == null ? List.of() : logical.splits(),
                    logical == null ? Set.of() : logical.clippedSteps(),
                    executor)
                .assess(expected, actual, aligned, setup, unread)
            : null;
    return new Comparison(
        tensors,
        first,
        unread,
        warnings.stream().distinct().toList(),
        notes,
        aligned,
        setup,
        assessment);
  }

  private PairedSets pair(Pairing pairing, ComparedPairs results, boolean infer)
      throws IOException {
    if (files != null) {
      return PairedSets.ofFiles(pairing, results, options.common());
    }
    return infer
        ? PairedSets.inferred(pairing, results, executor, options.common(), logical != null)
        : PairedSets.byName(pairing, results);
  }

  private List<TensorPair> unreadPairs(Pairing pairing) {
    return Stream.concat(
            pairing.pairs(pairing.byName()).stream().filter(UnreadComparer::appliesTo),
            pairing.unreadPairs(options::renamed).stream().filter(this::isSelected))
        .toList();
  }

  /** The pairs that had no statistic in common, and then all that has only bytes to compare. */
  private List<UnreadInput> unreadInput(
      List<TensorPair> pairs, List<Difference> compared, TensorSet expected) throws IOException {
    var unread = new ArrayList<UnreadInput>();
    for (Difference each : compared) {
      if (each.verdict() == Verdict.INCONCLUSIVE) {
        String reason = String.valueOf(each.outcome().reason());
        unread.add(
            new UnreadInput(
                each.name(),
                each.position(),
                expected.path(),
                reason,
                true,
                UnreadInput.ByteComparison.UNKNOWN));
      }
    }
    var byBytes = new UnreadComparer();
    unread.addAll(executor.map(pairs.size(), index -> byBytes.compare(pairs.get(index))));
    return unread;
  }

  private boolean verdictNeedsInference(TensorSet expected, TensorSet actual) {
    return options.common() || (hasOperators(expected) && hasOperators(actual));
  }

  private static boolean comparesResults(Difference difference) {
    return difference.isPaired() && !difference.provenanceEntry().provenance().isState();
  }

  private static boolean hasRoles(TensorSet set) {
    return set.entries().stream().anyMatch(entry -> entry.provenance().role() != null);
  }

  private static boolean hasOperators(TensorSet set) {
    return set.entries().stream().anyMatch(entry -> entry.provenance().isOperator());
  }

  private List<String> unmatchedPatterns(TensorSet expected) {
    List<String> names =
        Stream.concat(expected.entries().stream(), expected.unread().stream())
            .map(TensorEntry::name)
            .toList();
    return options.names().unmatched(names).stream()
        .map(pattern -> "no tensor of " + expected.path() + " matches `" + pattern + "`")
        .toList();
  }

  /** Pairs the tensors of the second good run with the expected ones. */
  private static Pairing pairNoise(TensorSet noise, TensorSet expected, List<String> warnings)
      throws IOException {
    TensorSet selected = noise.gatherShards();
    var pairing = new Pairing(expected, selected, name -> name);
    if (expected.entries().stream().allMatch(entry -> pairing.namesakeOf(entry) == null)) {
      throw NothingCompared.noPairs(expected, selected);
    }
    warnings.addAll(noise.warnings());
    long missing =
        expected.entries().stream()
            .filter(entry -> !entry.provenance().isState() && pairing.namesakeOf(entry) == null)
            .count();
    if (missing > 0) {
      warnings.add(
          "%s lacks %s, which keep the usual tolerance"
              .formatted(noise.path(), Units.groupedCount(missing, "tensor")));
    }
    return pairing;
  }

  /** Tests the names of both sides, so that a pair is never selected on one side only. */
  private boolean isSelected(TensorPair unread) {
    var names = new ArrayList<String>();
    if (unread.expected() != null) {
      names.addAll(unread.expected().names());
    }
    if (unread.actual() != null) {
      names.addAll(unread.actual().names());
      unread.actual().names().forEach(name -> names.add(options.renamed(name)));
    }
    return new UnreadFilter(options.names()).accepts(names);
  }
}
