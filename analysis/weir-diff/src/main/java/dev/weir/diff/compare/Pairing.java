package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds each tensor's partner, by step, rank and name. */
final class Pairing {
  /** Either may be lacking. */
  record Pair(
      TensorEntry.Place place, @Nullable TensorEntry expected, @Nullable TensorEntry actual) {}

  private record Key(@Nullable Integer step, @Nullable Integer rank, String name) {}

  private final TensorSet expected;
  private final TensorSet actual;
  private final boolean anyStep;
  private final boolean anyRank;
  private final IdentityHashMap<TensorEntry, TensorEntry> partners = new IdentityHashMap<>();
  private final IdentityHashMap<TensorEntry, TensorEntry> reversed = new IdentityHashMap<>();

  /** Steps and ranks are set aside where they can only be in the way: a file against one step. */
  Pairing(TensorSet expected, TensorSet actual, UnaryOperator<String> rename) throws IOException {
    this.expected = expected;
    this.actual = actual;
    anyStep = hasOne(TensorEntry.Place::step) && (isTimeless(expected) || isTimeless(actual));
    anyRank = hasOne(TensorEntry.Place::rank);
    if (expected.hasOneName
        && actual.hasOneName
        && expected.entries.size() == 1
        && actual.entries.size() == 1) {
      match(_ -> "", _ -> "", false);
      return;
    }
    Function<TensorEntry, @Nullable String> alias =
        entry -> entry.alias() == null ? null : rename.apply(entry.alias());
    match(TensorEntry::name, entry -> rename.apply(entry.name()), true);
    match(TensorEntry::alias, entry -> rename.apply(entry.name()), false);
    match(TensorEntry::name, alias, false);
    match(TensorEntry::alias, alias, false);
  }

  @Nullable TensorEntry partnerOf(TensorEntry ofExpected) {
    return partners.get(ofExpected);
  }

  int count() {
    return partners.size();
  }

  /** All, in execution order. An extra tensor comes after the one that came before it. */
  List<Pair> pairs() {
    var pairs = new ArrayList<Pair>();
    for (TensorEntry entry : expected.entries) {
      TensorEntry partner = partners.get(entry);
      TensorEntry.Place own = entry.place();
      TensorEntry.Place theirs = partner == null ? own : partner.place();
      var place =
          new TensorEntry.Place(
              own.step() == null ? theirs.step() : own.step(),
              own.rank() == null ? theirs.rank() : own.rank(),
              own.order());
      pairs.add(new Pair(place, entry, partner));
    }
    var reached = new HashMap<Key, Long>();
    for (TensorEntry entry : actual.entries) {
      Key scope = keyOf(entry, actual, "");
      TensorEntry partner = reversed.get(entry);
      if (partner != null) {
        reached.merge(scope, partner.place().order(), Math::max);
      } else {
        var place =
            new TensorEntry.Place(
                stepOf(entry, actual), entry.place().rank(), reached.getOrDefault(scope, -1L));
        pairs.add(new Pair(place, null, entry));
      }
    }
    pairs.sort(
        Comparator.<Pair>comparingInt(
                pair -> anyStep || pair.place.step() == null ? -1 : pair.place.step())
            .thenComparingLong(pair -> pair.place.order()));
    return pairs;
  }

  /** What is unread on the two sides, by step, rank and name, and then by the aliases. */
  List<Pair> unreadPairs(UnaryOperator<String> rename) {
    var free = new HashMap<Key, Deque<TensorEntry>>();
    // A rule that is meant for tensors may spoil a file's name, so that is tried as it is too.
    for (UnaryOperator<String> form : List.of(rename, UnaryOperator.<String>identity())) {
      for (TensorEntry entry : actual.unread) {
        for (String name : entry.names()) {
          free.computeIfAbsent(keyOf(entry, actual, form.apply(name)), _ -> new ArrayDeque<>())
              .add(entry);
        }
      }
    }
    Set<TensorEntry> taken = Collections.newSetFromMap(new IdentityHashMap<>());
    var pairs = new ArrayList<Pair>();
    for (TensorEntry entry : expected.unread) {
      TensorEntry partner = null;
      for (String name : entry.names()) {
        Deque<TensorEntry> candidates =
            free.getOrDefault(keyOf(entry, expected, name), new ArrayDeque<>(0));
        while (partner == null && !candidates.isEmpty()) {
          TensorEntry next = candidates.remove();
          partner = taken.add(next) ? next : null;
        }
      }
      pairs.add(new Pair(entry.place(), entry, partner));
    }
    for (TensorEntry entry : actual.unread) {
      if (!taken.contains(entry)) {
        var place =
            new TensorEntry.Place(
                stepOf(entry, actual), entry.place().rank(), entry.place().order());
        pairs.add(new Pair(place, null, entry));
      }
    }
    return pairs;
  }

  private void match(
      Function<TensorEntry, @Nullable String> expectedName,
      Function<TensorEntry, @Nullable String> actualName,
      boolean unique)
      throws IOException {
    var free = new HashMap<Key, TensorEntry>();
    for (TensorEntry entry : actual.entries) {
      String name = reversed.containsKey(entry) ? null : actualName.apply(entry);
      TensorEntry other = name == null ? null : free.putIfAbsent(keyOf(entry, actual, name), entry);
      if (other != null && unique) {
        throw new IOException(
            "%s: `%s` and `%s` would both be paired as `%s`"
                .formatted(actual.path, other.name(), entry.name(), name));
      }
    }
    for (TensorEntry entry : expected.entries) {
      String name = partners.containsKey(entry) ? null : expectedName.apply(entry);
      TensorEntry partner = name == null ? null : free.remove(keyOf(entry, expected, name));
      if (partner != null) {
        partners.put(entry, partner);
        reversed.put(partner, entry);
      }
    }
  }

  private Key keyOf(TensorEntry entry, TensorSet side, String name) {
    return new Key(
        anyStep ? null : stepOf(entry, side), anyRank ? null : entry.place().rank(), name);
  }

  /** As the expected side counts. */
  private @Nullable Integer stepOf(TensorEntry entry, TensorSet side) {
    Integer step = entry.place().step();
    return step == null || anyStep
        ? step
        : Integer.valueOf(step - side.firstStep + expected.firstStep);
  }

  private boolean hasOne(Function<TensorEntry.Place, @Nullable Integer> axis) {
    return Stream.of(expected, actual)
        .allMatch(
            side ->
                side.entries.stream().map(TensorEntry::place).map(axis).distinct().count() <= 1);
  }

  private static boolean isTimeless(TensorSet side) {
    return side.isOneStep || side.entries.stream().allMatch(entry -> entry.place().step() == null);
  }
}
