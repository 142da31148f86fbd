package dev.weir.diff.judge;

import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Turns an actual tensor's name into its partner's. */
public record Rename(Pattern pattern, String replacement) {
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
}
