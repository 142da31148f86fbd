package dev.weir.diff.file;

import dev.weir.dump.settings.NameFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The values of a repeatable option, each written {@code VALUE} or {@code PATTERN=VALUE}. A rule
 * with a pattern beats one without, and a later rule beats an earlier one. Not thread-safe.
 */
final class PathRules<T> {
  private record Rule<T>(String text, @Nullable NameFilter pattern, T value) {}

  private final String option;
  private final List<Rule<T>> rules = new ArrayList<>();
  private final List<Rule<T>> unused = new ArrayList<>();

  /**
   * Parses the rules.
   *
   * @throws IllegalArgumentException if the parser does, with the option and the rule added
   */
  PathRules(String option, List<String> texts, Function<String, T> parser) {
    this.option = option;
    for (String text : texts.stream().distinct().toList()) {
      int sign = text.lastIndexOf('=');
      NameFilter pattern =
          sign < 0 ? null : new NameFilter(List.of(text.substring(0, sign).strip()), List.of());
      try {
        rules.add(new Rule<>(text, pattern, parser.apply(text.substring(sign + 1).strip())));
      } catch (IllegalArgumentException invalid) {
        throw new IllegalArgumentException(
            "%s `%s`: %s".formatted(option, text, invalid.getMessage()), invalid);
      }
    }
    unused.addAll(rules);
  }

  boolean isEmpty() {
    return rules.isEmpty();
  }

  /**
   * The value for something that has these paths, whose rule then counts as used. A pattern may
   * match a whole path, or what follows any of its slashes.
   *
   * @param patternOnly whether to ignore the rules that have no pattern
   */
  Optional<T> use(List<String> paths, boolean patternOnly) {
    Optional<Rule<T>> chosen =
        rules.reversed().stream()
            .filter(rule -> rule.pattern != null && matchesAny(rule.pattern, paths))
            .findFirst()
            .or(
                () ->
                    rules.reversed().stream()
                        .filter(rule -> rule.pattern == null && !patternOnly)
                        .findFirst());
    chosen.ifPresent(unused::remove);
    return chosen.map(Rule::value);
  }

  /** Counts the rules with this value as used. */
  void confirm(T value) {
    unused.removeIf(rule -> rule.value.equals(value));
  }

  /** The first rule that has not been used, as it was written on the command line. */
  Optional<String> firstUnused() {
    return unused.stream().findFirst().map(rule -> option + " `" + rule.text + "`");
  }

  private static boolean matchesAny(NameFilter pattern, List<String> paths) {
    for (String path : paths) {
      int start = 0;
      do {
        if (pattern.accepts(path.substring(start))) {
          return true;
        }
        start = path.indexOf('/', start) + 1;
      } while (start > 0);
    }
    return false;
  }
}
