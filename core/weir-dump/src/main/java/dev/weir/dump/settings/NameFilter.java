package dev.weir.dump.settings;

import dev.weir.base.text.Glob;
import dev.weir.dump.format.UniqueNames;
import java.util.List;
import java.util.stream.Stream;

/**
 * Selects tensors by name patterns, in which {@code *} matches any text. A pattern that matches a
 * name also matches its repeats, such as {@code name#2}.
 *
 * @param only if not empty, one of these must match
 * @param excluded none of these may match
 */
public record NameFilter(List<String> only, List<String> excluded) {
  /** Accepts every name. */
  public static final NameFilter ALL = new NameFilter(List.of(), List.of());

  /** Copies the lists. */
  public NameFilter {
    only = List.copyOf(only);
    excluded = List.copyOf(excluded);
  }

  /** A copy with more patterns. */
  public NameFilter and(List<String> moreOnly, List<String> moreExcluded) {
    return new NameFilter(
        Stream.concat(only.stream(), moreOnly.stream()).toList(),
        Stream.concat(excluded.stream(), moreExcluded.stream()).toList());
  }

  /** Whether a name passes the filter. */
  public boolean accepts(String name) {
    return (only.isEmpty() || anyMatches(only, name)) && !anyMatches(excluded, name);
  }

  /** The patterns of {@link #only} that match none of the names. */
  public List<String> unmatched(List<String> names) {
    return only.stream()
        .filter(pattern -> names.stream().noneMatch(name -> anyMatches(List.of(pattern), name)))
        .toList();
  }

  private static boolean anyMatches(List<String> patterns, String name) {
    for (String pattern : patterns) {
      var glob = new Glob(List.of(pattern.split("\\*", -1)));
      if (glob.matches(name, 0) || glob.matches(UniqueNames.withoutSuffixes(name), 0)) {
        return true;
      }
    }
    return false;
  }
}
