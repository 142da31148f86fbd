package dev.weir.diff.compare;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Turns an actual tensor's name into its partner's. */
public record Rename(Pattern pattern, String replacement) {
  private static final int QUOTED_CHARS = 60;

  /** Refuses a pattern that is none, and a replacement that names a group which it lacks. */
  public static Rename of(String regex, String replacement) {
    try {
      Pattern pattern = Pattern.compile(regex);
      // With an empty alternative it matches anything, so the replacement is tried now.
      var _ = Pattern.compile("|" + regex).matcher("").replaceFirst(replacement);
      return new Rename(pattern, replacement);
    } catch (PatternSyntaxException broken) {
      throw new IllegalArgumentException(
          "`" + regex + "` is no regular expression (" + broken.getDescription() + ")", broken);
    } catch (IllegalArgumentException | IndexOutOfBoundsException broken) {
      throw new IllegalArgumentException(
          "`"
              + replacement
              + "` is no replacement for `"
              + regex
              + "` ("
              + broken.getMessage()
              + ")",
          broken);
    }
  }

  /**
   * The new name.
   *
   * @throws UncheckedIOException if the name is too long for the pattern
   */
  String apply(String name) {
    try {
      return pattern.matcher(name).replaceAll(replacement);
    } catch (StackOverflowError overflow) {
      // The JDK matches each repetition of a group one frame deeper.
      String start = name.substring(0, Math.min(name.length(), QUOTED_CHARS));
      throw new UncheckedIOException(
          new IOException(
              "--rename `%s` overflows the stack on the tensor `%s...`, whose name has %s; repeat a class such as [ab]*, and not a group such as (a|b)*"
                  .formatted(pattern, start, DiffMessages.count(name.length(), "character")),
              overflow));
    }
  }
}
