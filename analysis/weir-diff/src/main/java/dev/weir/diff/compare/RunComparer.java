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
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.ShardedTensor;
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
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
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
    Pairing pairing = pair(gathered, actual, options::renamed);
    Pairing noise =
        options.noise() == null ? null : pairNoise(options.noise(), gathered, actual, warnings);
    Map<Boolean, List<TensorPair>> byUnreadable =
        pairing.pairs().stream().collect(Collectors.partitioningBy(UnreadComparer::appliesTo));
    var unreadPairs = new ArrayList<>(byUnreadable.getOrDefault(true, List.of()));
    pairing.unreadPairs(options::renamed).stream()
        .filter(this::isSelected)
        .forEach(unreadPairs::add);

    var tensors = new ArrayList<Difference>();
    var unread = new ArrayList<UnreadInput>();
    List<SetupDifference> setup = List.of();
    Assessment assessment = null;
    try (var executor = new OrderedExecutor(threads)) {
      for (Difference each :
          comparePairs(byUnreadable.getOrDefault(false, List.of()), noise, executor)) {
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
        } else {
          tensors.add(each);
        }
      }
      var byBytes = new UnreadComparer();
      unread.addAll(
          executor.map(unreadPairs.size(), index -> byBytes.compare(unreadPairs.get(index))));
      if (tensors.stream().noneMatch(Difference::isPaired)) {
        throw NothingCompared.noValues(unread);
      }
      if (assess) {
        setup = SetupComparer.compare(expected, actual, tensors);
        assessment =
            new Assessor(options, executor, progress)
                .assess(expected, actual, tensors, setup, unread);
      }
    }

    warnings.addAll(ComparisonRemarks.warnings(tensors));
    Divergence first = DivergenceFinder.findFirst(tensors);
    var notes = new ArrayList<>(ComparisonRemarks.changedItems(expected, actual));
    if (first != null) {
      notes.addAll(ComparisonRemarks.earlierDivergences(first, tensors, unread));
    }
    return new Comparison(
        tensors,
        first,
        unread,
        warnings.stream().distinct().toList(),
        notes,
        tensors,
        setup,
        assessment);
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
    Pairing pairing =
        pair(
            expected,
            noise.select(options.names()::accepts, stepsOf(noise, expected)),
            name -> name);
    warnings.addAll(noise.warnings());
    int missing = expected.entries().size() - pairing.count();
    if (missing > 0) {
      warnings.add(
          "%s lacks %s, which keep the usual tolerance"
              .formatted(run, Units.groupedCount(missing, "tensor")));
    }
    return pairing;
  }

  private static Pairing pair(TensorSet expected, TensorSet other, UnaryOperator<String> rename)
      throws IOException {
    TensorSet gathered = other.gatherShards();
    var pairing = new Pairing(expected, gathered, rename);
    if (pairing.count() == 0) {
      throw NothingCompared.noPairs(expected, gathered);
    }
    return pairing;
  }

  private List<Difference> comparePairs(
      List<TensorPair> pairs, @Nullable Pairing noise, OrderedExecutor executor)
      throws IOException {
    for (TensorPair pair : pairs) {
      if (pair.actual() != null
          && pair.expected() != null
          && pair.expected().content() instanceof TensorEntry.Elements elements) {
        progress.expect(elements.values().length());
      }
    }
    var comparer = new PairComparer(options.tolerance(), executor, progress);
    return executor
        .map(pairs.size(), index -> comparePair(pairs.get(index), noise, comparer))
        .stream()
        .flatMap(List::stream)
        .toList();
  }

  /** A sharded tensor gives a difference for each shard or replica, and any other gives one. */
  private static List<Difference> comparePair(
      TensorPair pair, @Nullable Pairing noisePairing, PairComparer comparer) throws IOException {
    TensorEntry expected = pair.expected();
    TensorEntry actual = pair.actual();
    if (expected == null || actual == null) {
      Outcome unpaired = Outcome.of(actual == null ? Verdict.MISSING : Verdict.EXTRA, null);
      return List.of(
          new Difference(
              pair.position(),
              ShardedComparer.firstReplica(expected),
              ShardedComparer.firstReplica(actual),
              unpaired));
    }
    TensorEntry counterpart = noisePairing == null ? null : noisePairing.counterpartOf(expected);
    TensorEntry noise = counterpart != null && counterpart.isReadable() ? counterpart : null;
    if (expected.content() instanceof ShardedTensor || actual.content() instanceof ShardedTensor) {
      return new ShardedComparer(comparer).compare(pair.position(), expected, actual, noise);
    }
    Outcome outcome = comparer.compare(expected, actual, ShardedComparer.firstReplica(noise));
    return List.of(new Difference(pair.position(), expected, actual, outcome));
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
