package dev.weir.run.shake;

import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text of a program's output that is not compared, though program order repeats it.
 *
 * @param timings whether words are among it that change when a run is only slowed. Runs in program
 *     order can agree on a timing, such as a wait of no time, and shaking changes it
 * @param patterns the user's own
 */
public record OutputFilter(boolean timings, List<Pattern> patterns) {
  /** No byte has this value. */
  private static final char STRUCK = '\u23F1';

  /** A line of {@link CapturedOutput}, with each byte that a pattern matches struck out. */
  String strike(String line) {
    if (patterns.isEmpty()) {
      return line;
    }
    String text = CapturedOutput.text(line);
    var matched = new BitSet();
    for (Pattern pattern : patterns) {
      var offsets = new CapturedOutput.Offsets(line);
      for (Matcher match = pattern.matcher(text); match.find(); ) {
        matched.set(offsets.ofChar(match.start()), offsets.ofChar(match.end()));
      }
    }
    var struck = new StringBuilder();
    for (int at = 0; at < line.length(); at++) {
      if (!matched.get(at)) {
        struck.append(line.charAt(at));
      } else if (at == 0 || !matched.get(at - 1)) {
        struck.append(STRUCK);
      }
    }
    return struck.toString();
  }
}
