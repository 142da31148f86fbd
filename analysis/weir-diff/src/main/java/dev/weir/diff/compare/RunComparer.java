package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Difference.Outcome;
import dev.weir.diff.compare.Pairing.Pair;
import dev.weir.diff.source.ShardedTensor;
import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import dev.weir.diff.source.UnreadFilter;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares two sides, on so many threads. */
public record RunComparer(CompareOptions rules, int threads, ReadProgress progress) {
  private static final int MOST_NAMED = 20;

  /**
   * Reads every tensor that has a partner.
   *
   * @throws IOException if a file is broken, or no tensor's values could be compared
   */
  public Comparison compare(TensorSet expected, TensorSet actual) throws IOException {
    try {
      return compareChosen(expected, actual);
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private Comparison compareChosen(TensorSet expected, TensorSet actual) throws IOException {
    expected.select(rules.names()::takes, stepsOf(expected, expected));
    actual.select(name -> rules.names().takes(rules.renamed(name)), stepsOf(actual, expected));
    var warnings = new ArrayList<String>();
    for (String pattern :
        rules
            .names()
            .unmatched(
                Stream.concat(expected.entries.stream(), expected.unread.stream())
                    .map(TensorEntry::name)
                    .toList())) {
      warnings.add("no tensor of " + expected.path + " matches `" + pattern + "`");
    }
    ShardedTensor.gather(expected);
    Pairing pairing = pair(expected, actual, rules::renamed);
    warnings.addAll(expected.warnings);
    warnings.addAll(actual.warnings);
    Pairing noise = null;
    if (rules.noise() != null) {
      TensorSet good = TensorSet.read(rules.noise());
      if (Files.exists(actual.path)
          && Files.exists(good.path)
          && Files.isSameFile(good.path, actual.path)) {
        throw new IOException(
            good.path + ": is the run in doubt, so its distance is no measure of noise");
      }
      noise =
          pair(expected, good.select(rules.names()::takes, stepsOf(good, expected)), name -> name);
      warnings.addAll(good.warnings);
      if (noise.count() < expected.entries.size()) {
        warnings.add(
            "%s lacks %s, which keep the usual tolerance"
                .formatted(
                    good.path,
                    DiffMessages.count(expected.entries.size() - noise.count(), "tensor")));
      }
    }
    Map<Boolean, List<Pair>> byUnread =
        pairing.pairs().stream().collect(Collectors.partitioningBy(UnreadComparer::takes));
    var unread = new ArrayList<>(byUnread.getOrDefault(true, List.of()));
    pairing.unreadPairs(rules::renamed).stream().filter(this::isChosen).forEach(unread::add);
    var tensors = new ArrayList<Difference>();
    var passedOver = new ArrayList<UnreadInput>();
    try (var workers = new OrderedExecutor(threads)) {
      for (Difference each : judgeAll(byUnread.getOrDefault(false, List.of()), noise, workers)) {
        if (each.verdict() == Verdict.INCONCLUSIVE) {
          String why = String.valueOf(each.outcome().reason());
          passedOver.add(
              new UnreadInput(
                  each.name(), each.place(), expected.path, why, true, UnreadInput.Bytes.UNKNOWN));
        } else {
          tensors.add(each);
        }
      }
      var bytes = new UnreadComparer();
      passedOver.addAll(workers.map(unread.size(), number -> bytes.judge(unread.get(number))));
    }
    requireSomeCompared(tensors, passedOver);
    DiffMessages.nanWarning(tensors).ifPresent(warnings::add);
    DiffMessages.firstOddity(tensors).ifPresent(warnings::add);
    long unsure = tensors.stream().filter(each -> each.outcome().unsure()).count();
    if (unsure > 0) {
      warnings.add(
          DiffMessages.count(unsure, "tensor")
              + " passed by statistics alone, which can miss an error in a few elements");
    }
    Divergence first = Divergence.in(tensors);
    var notes = new ArrayList<>(DiffMessages.changedItems(expected, actual));
    if (first != null) {
      if (passedOver.stream().anyMatch(UnreadInput::isDoubt)) {
        notes.add("what could not be compared may diverge earlier");
      }
      first.rivals().forEach(rival -> notes.add(DiffMessages.rival(rival)));
      tensors.subList(0, first.before()).stream()
          .filter(each -> each.verdict() == Verdict.CLOSE)
          .findFirst()
          .ifPresent(earlier -> notes.add(DiffMessages.firstUnequal(earlier)));
    }
    return new Comparison(tensors, first, passedOver, warnings.stream().distinct().toList(), notes);
  }

  /** Both sides' names count, so that a pair is never chosen on one side alone. */
  private boolean isChosen(Pair unread) {
    var names = new ArrayList<String>();
    if (unread.expected() != null) {
      names.addAll(unread.expected().names());
    }
    if (unread.actual() != null) {
      names.addAll(unread.actual().names());
      unread.actual().names().forEach(name -> names.add(rules.renamed(name)));
    }
    return new UnreadFilter(rules.names()).takes(names);
  }

  private static void requireSomeCompared(List<Difference> tensors, List<UnreadInput> passedOver)
      throws IOException {
    if (tensors.stream().allMatch(each -> each.expected() == null || each.actual() == null)) {
      List<String> unread =
          passedOver.stream()
              .filter(UnreadInput::couldHoldTensors)
              .map(UnreadMessages::sentence)
              .toList();
      throw new IOException(
          "no tensor's values could be compared: "
              + String.join(". ", unread.subList(0, Math.min(unread.size(), MOST_NAMED)))
              + (unread.size() > MOST_NAMED
                  ? ". So are " + (unread.size() - MOST_NAMED) + " more"
                  : ""));
    }
  }

  private List<Difference> judgeAll(
      List<Pair> pairs, @Nullable Pairing noise, OrderedExecutor workers) throws IOException {
    for (Pair pair : pairs) {
      if (pair.actual() != null
          && pair.expected() != null
          && pair.expected().content() instanceof TensorEntry.Elements elements) {
        progress.expect(elements.values().length());
      }
    }
    return workers.map(pairs.size(), number -> judge(pairs.get(number), noise, workers)).stream()
        .flatMap(List::stream)
        .toList();
  }

  private List<Difference> judge(Pair pair, @Nullable Pairing noise, OrderedExecutor workers)
      throws IOException {
    TensorEntry expected = pair.expected();
    TensorEntry actual = pair.actual();
    if (expected == null || actual == null) {
      Outcome lone = Outcome.of(actual == null ? Verdict.MISSING : Verdict.EXTRA, null);
      return List.of(
          new Difference(
              pair.place(), ShardedComparer.whole(expected), ShardedComparer.whole(actual), lone));
    }
    TensorEntry partner = noise == null ? null : noise.partnerOf(expected);
    TensorEntry good = partner != null && partner.isReadable() ? partner : null;
    if (expected.content() instanceof ShardedTensor || actual.content() instanceof ShardedTensor) {
      return new ShardedComparer((one, other, third) -> judge(one, other, third, workers))
          .judge(pair.place(), expected, actual, good);
    }
    return List.of(
        new Difference(
            pair.place(),
            expected,
            actual,
            judge(expected, actual, ShardedComparer.whole(good), workers)));
  }

  private Outcome judge(
      TensorEntry wanted, TensorEntry given, @Nullable TensorEntry partner, OrderedExecutor workers)
      throws IOException {
    TensorEntry.Known expected = wanted.known();
    TensorEntry.Known actual = given.known();
    if (actual instanceof TensorEntry.Incomplete(_, _, String why)) {
      return Outcome.of(Verdict.DIFFERENT, "in the actual run " + why);
    }
    if (expected instanceof TensorEntry.Incomplete(_, _, String why)) {
      return Outcome.of(Verdict.DIFFERENT, "in the expected run " + why);
    }
    if (!ElementComparer.fit(expected, actual)) {
      return Outcome.of(
          Verdict.DIFFERENT,
          "its shape is " + actual.shape() + ", and should be " + expected.shape());
    }

    TensorEntry.Known good =
        partner != null
                && !(partner.content() instanceof TensorEntry.Incomplete)
                && ElementComparer.fit(expected, partner.known())
            ? partner.known()
            : null;
    if (expected instanceof TensorEntry.Elements one
        && actual instanceof TensorEntry.Elements other) {
      double spread =
          good instanceof TensorEntry.Elements third
              ? new ElementComparer(one, third, workers, progress).spread()
              : 0;
      return new ElementComparer(one, other, workers, progress).judge(rules.tolerance(), spread);
    }
    boolean exact = rules.tolerance() instanceof Tolerance.Bits;
    Tolerance tolerance = exact ? new Tolerance.ByType() : rules.tolerance();
    boolean integral = expected.type().isIntegral() && actual.type().isIntegral();
    boolean magnitudes =
        Stream.of(expected, actual)
            .anyMatch(each -> each instanceof TensorEntry.Statistics kept && kept.ofMagnitudes());
    return new StatisticsComparer(
            statistics(expected, magnitudes),
            statistics(actual, magnitudes),
            good == null ? null : statistics(good, magnitudes))
        // Tools take the mean and the norm of integers in float32.
        .judge(
            tolerance.between(integral ? DataType.FLOAT32 : expected.type(), actual.type()), exact);
  }

  private TensorEntry.Statistics statistics(TensorEntry.Known known, boolean ofMagnitudes)
      throws IOException {
    TensorEntry.Statistics own = TensorSummary.statistics(known, progress);
    return ofMagnitudes ? Magnitudes.of(known, own) : own;
  }

  /** The chosen steps are as the expected side counts them. */
  private @Nullable IntPredicate stepsOf(TensorSet side, TensorSet expected) {
    var steps = rules.steps();
    boolean stepless = expected.entries.stream().allMatch(entry -> entry.place().step() == null);
    int shift = stepless ? 0 : expected.firstStep - side.firstStep;
    return steps == null ? null : step -> steps.contains(step + shift);
  }

  private static Pairing pair(TensorSet expected, TensorSet other, UnaryOperator<String> rename)
      throws IOException {
    ShardedTensor.gather(other);
    var pairing = new Pairing(expected, other, rename);
    if (pairing.count() == 0) {
      throw new IOException(
          "no tensor has a partner, so nothing was compared: %s, and %s. Names, steps and ranks must match; see --rename and --steps"
                  .formatted(DiffMessages.sample(expected), DiffMessages.sample(other))
              + Stream.of(expected, other)
                  .map(DiffMessages::unreadIn)
                  .collect(Collectors.joining()));
    }
    return pairing;
  }
}
