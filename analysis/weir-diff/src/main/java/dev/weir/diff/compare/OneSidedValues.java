package dev.weir.diff.compare;

import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Finds the unread values that are set aside because only one file has them, and the other has no
 * tensor in their place. An array of strings always is. With {@code --common}, so is any other
 * auxiliary value, such as a trainer's random state.
 */
final class OneSidedValues {
  private final NavigableSet<String> expectedPaths;
  private final NavigableSet<String> actualPaths;
  private final boolean common;

  /** It takes the whole sets, since a tie or a constant that pairing drops still has its place. */
  OneSidedValues(TensorSet expected, TensorSet actual, boolean common) {
    expectedPaths = pathsOf(expected);
    actualPaths = pathsOf(actual);
    this.common = common;
  }

  boolean includes(TensorPair pair) {
    NavigableSet<String> others = pair.actual() == null ? actualPaths : expectedPaths;
    return !pair.isPaired()
        && pair.position().step() == null
        && pair.entry().content() instanceof TensorEntry.Unreadable unread
        && unread.auxiliary()
        && (common || pair.entry().isStrings())
        && pair.entry().names().stream().noneMatch(name -> hasPathUnder(others, pathOf(name)));
  }

  private static boolean hasPathUnder(NavigableSet<String> paths, String parent) {
    String next = paths.ceiling(parent);
    return next != null && next.startsWith(parent);
  }

  private static NavigableSet<String> pathsOf(TensorSet set) {
    return set.entries().stream()
        .filter(entry -> entry.position().step() == null)
        .flatMap(entry -> entry.names().stream())
        .map(OneSidedValues::pathOf)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Formats join keys with dots or with slashes. */
  private static String pathOf(String name) {
    return name.replace('.', '/') + "/";
  }
}
