package dev.weir.diff.compare;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.assess.Assessor;
import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.message.ComparisonRemarks;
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
import dev.weir.diff.source.TensorSetReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares two tensor sets: selects tensors, pairs them, compares each pair, and assigns blame. */
public record RunComparer(CompareOptions options, int threads, ReadProgress progress) {
  /**
   * Reads and compares every selected tensor that has a counterpart, and assesses the differences.
   *
   * @throws IOException if a file is malformed, or no tensor's values could be compared
   */
  public Comparison compare(TensorSet expected, TensorSet actual) throws IOException {
    return compare(expected, actual, true);
  }

  /** Like {@link #compare}, but does only the work that the verdict needs. */
  public Comparison compareWithoutAssessment(TensorSet expected, TensorSet actual)
      throws IOException {
    return compare(expected, actual, false);
  }

  private Comparison compare(TensorSet expected, TensorSet actual, boolean assess)
      throws IOException {
    try {
      TensorSet selected = expected.select(options.names()::accepts, stepsOf(expected, expected));
      return compareSelected(
          selected,
          actual.select(
              name -> options.names().accepts(options.renamed(name)), stepsOf(actual, selected)),
          assess);
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private Comparison compareSelected(TensorSet expected, TensorSet actual, boolean assess)
      throws IOException {
    var warnings = new ArrayList<>(unmatchedPatterns(expected));
    warnings.addAll(expected.warnings());
    warnings.addAll(actual.warnings());

    TensorSet gathered = expected.gatherShards();
    TensorSet gatheredActual = actual.gatherShards();
    var pairing = new Pairing(gathered, gatheredActual, options::renamed);
    boolean sharesNames = !pairing.byName().links().isEmpty();
    if (!sharesNames && !options.common() && !(hasRoles(expected) && hasRoles(actual))) {
      throw NothingCompared.noPairs(gathered, gatheredActual);
    }
    Pairing noise =
        options.noise() == null ? null : pairNoise(options.noise(), gathered, actual, warnings);

    try (var executor = new OrderedExecutor(threads)) {
      var results =
          new ComparedPairs(new PairComparer(options.tolerance(), executor, progress), noise);
      PairedSets paired =
          assess || !sharesNames || verdictNeedsInference(expected, actual)
              ? PairedSets.inferred(pairing, results, executor, options.common())
              : PairedSets.byName(pairing, results);
      List<UnreadInput> unread = unreadInput(pairing, paired.counted(), expected, executor);
      List<Difference> tensors = PairedSets.conclusive(paired.counted());
      List<Difference> aligned = paired.aligned();
      if (tensors.isEmpty()
          || Stream.concat(tensors.stream(), aligned.stream())
              .noneMatch(RunComparer::comparesResults)) {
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
      notes.addAll(PairingNotes.of(aligned, options.common()));
      List<SetupDifference> setup =
          assess ? SetupComparer.compare(expected, actual, aligned) : List.of();
      Assessment assessment =
          assess
              ? new Assessor(options.common(), options.noise() != null, executor)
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
  }

  /** The pairs that had no statistic in common, and then all that has only bytes to compare. */
  private List<UnreadInput> unreadInput(
      Pairing pairing, List<Difference> compared, TensorSet expected, OrderedExecutor executor)
      throws IOException {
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
    List<TensorPair> pairs =
        Stream.concat(
                pairing.pairs(pairing.byName()).stream().filter(UnreadComparer::appliesTo),
                pairing.unreadPairs(options::renamed).stream().filter(this::isSelected))
            .toList();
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

  /** Reads the second good run, and pairs its tensors with the expected ones. */
  private Pairing pairNoise(Path run, TensorSet expected, TensorSet actual, List<String> warnings)
      throws IOException {
    TensorSet noise = TensorSetReader.read(run);
    if (Files.exists(actual.path()) && Files.exists(run) && Files.isSameFile(run, actual.path())) {
      throw new IOException(
          run + ": is the same run as the actual side; --noise needs a second known-good run");
    }
    TensorSet selected =
        noise.select(options.names()::accepts, stepsOf(noise, expected)).gatherShards();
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
              .formatted(run, Units.groupedCount(missing, "tensor")));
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

  /** Translates the selected steps, which are in the expected set's numbering, to a set's own. */
  private @Nullable IntPredicate stepsOf(TensorSet set, TensorSet expected) {
    var steps = options.steps();
    boolean stepless =
        expected.entries().stream().allMatch(entry -> entry.position().step() == null);
    int shift = stepless ? 0 : expected.firstStep() - set.firstStep();
    return steps == null ? null : step -> steps.contains(step + shift);
  }
}
