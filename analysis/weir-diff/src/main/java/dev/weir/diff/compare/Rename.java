package dev.weir.diff.compare;

import dev.weir.base.text.Units;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** A rule that maps the name of an actual tensor to the name of the expected one. */
public record Rename(Pattern pattern, String replacement) {
  private static final int QUOTED_CHARS = 60;

  /**
   * Compiles a rule.
   *
   * @throws IllegalArgumentException if the pattern is invalid, or the replacement refers to a
   *     group that the pattern lacks
   */
  public static Rename of(String regex, String replacement) {
    try {
      Pattern pattern = Pattern.compile(regex);
      // The empty alternative always matches, so an invalid replacement fails now.
      var _ = Pattern.compile("|" + regex).matcher("").replaceFirst(replacement);
      return new Rename(pattern, replacement);
    } catch (PatternSyntaxException malformed) {
      throw new IllegalArgumentException(
          "`" + regex + "` is not a regular expression (" + malformed.getDescription() + ")",
          malformed);
    } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
      throw new IllegalArgumentException(
          "`"
              + replacement
              + "` is not a valid replacement for `"
              + regex
              + "` ("
              + malformed.getMessage()
              + ")",
          malformed);
    }
  }

  /**
   * Applies the rule to a name.
   *
   * @throws UncheckedIOException if the name is too long for the pattern
   */
  String apply(String name) {
    try {
      return pattern.matcher(name).replaceAll(replacement);
    } catch (StackOverflowError overflow) {
      // The JDK's matcher recurses once for each repetition of a group.
      String start = name.substring(0, Math.min(name.length(), QUOTED_CHARS));
      throw new UncheckedIOException(
          new IOException(
              "--rename `%s` overflows the stack on the tensor `%s...`, whose name has %s; repeat a class such as [ab]*, and not a group such as (a|b)*"
                  .formatted(pattern, start, Units.groupedCount(name.length(), "character")),
              overflow));
    }
  }
}
