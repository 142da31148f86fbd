package dev.weir.diff.compare;

import dev.weir.diff.align.Alignment;
import dev.weir.diff.align.Link;
import dev.weir.diff.align.StepPair;
import dev.weir.diff.align.StepPair.Scope;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Matches each tensor of one set with its counterpart in another, by step, rank and name. */
final class Pairing {
  /** A tensor and its counterpart. One of them is null if only one set has the tensor. */
  record TensorPair(
      TensorEntry.RunPosition position,
      @Nullable TensorEntry expected,
      @Nullable TensorEntry actual) {
    boolean isPaired() {
      return expected != null && actual != null;
    }

    /** The expected tensor, or the actual one if it is extra. */
    TensorEntry entry() {
      return Objects.requireNonNull(expected == null ? actual : expected);
    }
  }

  private record PairingKey(Scope scope, String name) {}

  private final TensorSet expected;
  private final TensorSet actual;
  private final boolean ignoreSteps;
  private final boolean ignoreRanks;
  private final Alignment byName = new Alignment();
  private final IdentityHashMap<TensorEntry, TensorEntry> namesakes = new IdentityHashMap<>();
  private final Set<TensorEntry> matched = Collections.newSetFromMap(new IdentityHashMap<>());

  /**
   * Ignores steps and ranks where they could only prevent a match, as when a file is compared with
   * a single step.
   */
  Pairing(TensorSet expected, TensorSet actual, UnaryOperator<String> rename) throws IOException {
    this.expected = expected;
    this.actual = actual;
    ignoreSteps =
        eachSetHasOne(TensorEntry.RunPosition::step)
            && (isStepIndependent(expected) || isStepIndependent(actual));
    ignoreRanks = eachSetHasOne(TensorEntry.RunPosition::rank);
    if (expected.hasOneName()
        && actual.hasOneName()
        && expected.hasOneTensor()
        && actual.hasOneTensor()) {
      Function<TensorEntry, @Nullable String> any = entry -> entry.isStrings() ? null : "";
      match(any, any, false);
    }
    Function<TensorEntry, @Nullable String> alias =
        entry -> entry.alias() == null ? null : rename.apply(entry.alias());
    match(TensorEntry::name, entry -> rename.apply(entry.name()), true);
    match(TensorEntry::alias, entry -> rename.apply(entry.name()), false);
    match(TensorEntry::name, alias, false);
    match(TensorEntry::alias, alias, false);
  }

  /** The tensor that has an expected one's name, even if they are operators' results. */
  @Nullable TensorEntry namesakeOf(TensorEntry expectedEntry) {
    return namesakes.get(expectedEntry);
  }

  /** The pairs by name. They leave out operators, whose names shift when one is added. */
  Alignment byName() {
    return byName;
  }

  /** Lets other links count as pairs by name, as far as both sets have their tensors. */
  void adopt(List<Link> links) {
    Set<TensorEntry> present = Collections.newSetFromMap(new IdentityHashMap<>());
    present.addAll(expected.entries());
    present.addAll(actual.entries());
    links.stream()
        .filter(link -> present.contains(link.expected()) && present.contains(link.actual()))
        .forEach(byName::add);
  }

  /** The steps that both sets have. */
  List<StepPair> steps() {
    return StepPair.of(
        expected.entries(),
        entry -> scopeOf(entry, expected),
        actual.entries(),
        entry -> scopeOf(entry, actual));
  }

  /**
   * All tensors as an alignment pairs them, in execution order. An extra tensor is placed after its
   * predecessor in the actual set.
   */
  List<TensorPair> pairs(Alignment alignment) {
    var pairs = new ArrayList<TensorPair>();
    for (TensorEntry entry : expected.entries()) {
      Link link = alignment.ofExpected(entry);
      TensorEntry counterpart = link == null ? null : link.actual();
      TensorEntry.RunPosition own = entry.position();
      TensorEntry.RunPosition theirs = counterpart == null ? own : counterpart.position();
      var position =
          new TensorEntry.RunPosition(
              own.step() == null ? theirs.step() : own.step(),
              own.rank() == null ? theirs.rank() : own.rank(),
              own.order());
      pairs.add(new TensorPair(position, entry, counterpart));
    }
    var furthest = new HashMap<Scope, Long>();
    var latest = new HashMap<Scope, Long>();
    for (TensorEntry entry : actual.entries()) {
      Scope scope = scopeOf(entry, actual);
      Link link = alignment.ofActual(entry);
      if (link != null) {
        furthest.merge(scope, link.expected().position().order(), Math::max);
        latest.put(scope, link.expected().position().order());
      } else {
        // An operator stays with its module's call, even if the calls ran in another order.
        long order = (entry.provenance().isOperator() ? latest : furthest).getOrDefault(scope, -1L);
        var position =
            new TensorEntry.RunPosition(stepOf(entry, actual), entry.position().rank(), order);
        pairs.add(new TensorPair(position, null, entry));
      }
    }
    pairs.sort(
        Comparator.<TensorPair>comparingInt(
                pair -> ignoreSteps || pair.position.step() == null ? -1 : pair.position.step())
            .thenComparingLong(pair -> pair.position.order()));
    return pairs;
  }

  /** Pairs the unread input of the two sets by step, rank and name, and then by alias. */
  List<TensorPair> unreadPairs(UnaryOperator<String> rename) {
    var free = new HashMap<PairingKey, Deque<TensorEntry>>();
    // A rename that is meant for tensors may mangle a file name, so the original is tried too.
    for (UnaryOperator<String> form : List.of(rename, UnaryOperator.<String>identity())) {
      for (TensorEntry entry : actual.unread()) {
        for (String name : entry.names()) {
          free.computeIfAbsent(
                  unreadKeyOf(entry, actual, form.apply(name)), _ -> new ArrayDeque<>())
              .add(entry);
        }
      }
    }
    Set<TensorEntry> taken = Collections.newSetFromMap(new IdentityHashMap<>());
    var pairs = new ArrayList<TensorPair>();
    for (TensorEntry entry : expected.unread()) {
      TensorEntry counterpart = null;
      for (String name : entry.names()) {
        Deque<TensorEntry> candidates =
            free.getOrDefault(unreadKeyOf(entry, expected, name), new ArrayDeque<>(0));
        while (counterpart == null && !candidates.isEmpty()) {
          TensorEntry next = candidates.remove();
          counterpart = taken.add(next) ? next : null;
        }
      }
      pairs.add(new TensorPair(entry.position(), entry, counterpart));
    }
    for (TensorEntry entry : actual.unread()) {
      if (!taken.contains(entry)) {
        var position =
            new TensorEntry.RunPosition(
                stepOf(entry, actual), entry.position().rank(), entry.position().order());
        pairs.add(new TensorPair(position, null, entry));
      }
    }
    return pairs;
  }

  private void match(
      Function<TensorEntry, @Nullable String> expectedName,
      Function<TensorEntry, @Nullable String> actualName,
      boolean unique)
      throws IOException {
    var free = new HashMap<PairingKey, TensorEntry>();
    for (TensorEntry entry : actual.entries()) {
      String name = matched.contains(entry) ? null : actualName.apply(entry);
      TensorEntry other = name == null ? null : free.putIfAbsent(keyOf(entry, actual, name), entry);
      if (other != null && unique) {
        throw new IOException(
            "%s: `%s` and `%s` would both be paired as `%s`"
                .formatted(actual.path(), other.name(), entry.name(), name));
      }
    }
    for (TensorEntry entry : expected.entries()) {
      String name = namesakes.containsKey(entry) ? null : expectedName.apply(entry);
      TensorEntry counterpart = name == null ? null : free.remove(keyOf(entry, expected, name));
      if (counterpart != null) {
        namesakes.put(entry, counterpart);
        matched.add(counterpart);
        if (!entry.provenance().isOperator() || !counterpart.provenance().isOperator()) {
          byName.add(Link.of(entry, counterpart));
        }
      }
    }
  }

  private PairingKey keyOf(TensorEntry entry, TensorSet set, String name) {
    return new PairingKey(scopeOf(entry, set), name);
  }

  /** A distributed checkpoint joins keys with dots, where other formats have slashes. */
  private PairingKey unreadKeyOf(TensorEntry entry, TensorSet set, String name) {
    return keyOf(entry, set, name.replace('/', '.'));
  }

  private Scope scopeOf(TensorEntry entry, TensorSet set) {
    return new Scope(
        ignoreSteps ? null : stepOf(entry, set), ignoreRanks ? null : entry.position().rank());
  }

  /** An entry's step, in the expected set's numbering. */
  private @Nullable Integer stepOf(TensorEntry entry, TensorSet set) {
    Integer step = entry.position().step();
    return step == null || ignoreSteps
        ? step
        : Integer.valueOf(step - set.firstStep() + expected.firstStep());
  }

  private boolean eachSetHasOne(Function<TensorEntry.RunPosition, @Nullable Integer> axis) {
    return Stream.of(expected, actual)
        .allMatch(
            set ->
                set.entries().stream().map(TensorEntry::position).map(axis).distinct().count()
                    <= 1);
  }

  private static boolean isStepIndependent(TensorSet set) {
    return set.isOneStep()
        || set.entries().stream().allMatch(entry -> entry.position().step() == null);
  }
}
