package dev.weir.run.shake;

import dev.weir.results.shake.ResultChange;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The parts of a program's output that are not compared, even if program order repeats them.
 *
 * @param timings whether to ignore words that change when a run is only slowed. Runs in program
 *     order can agree on a timing, such as a wait of no time, which shaking then changes
 * @param patterns the user's regular expressions for what else to ignore
 */
public record OutputFilter(boolean timings, List<Pattern> patterns) {
  /** No byte has this value. */
  private static final char PLACEHOLDER = '\u23F1';

  /**
   * A line of {@link CapturedOutput}, with one placeholder for each stretch that a pattern matches.
   */
  String mask(String line) {
    if (patterns.isEmpty()) {
      return line;
    }
    String text = ResultChange.OutputChange.decode(line);
    var matched = new BitSet();
    for (Pattern pattern : patterns) {
      var offsets = new CapturedOutput.ByteOffsets(line);
      for (Matcher match = pattern.matcher(text); match.find(); ) {
        matched.set(offsets.ofChar(match.start()), offsets.ofChar(match.end()));
      }
    }
    var masked = new StringBuilder();
    for (int at = 0; at < line.length(); at++) {
      if (!matched.get(at)) {
        masked.append(line.charAt(at));
      } else if (at == 0 || !matched.get(at - 1)) {
        masked.append(PLACEHOLDER);
      }
    }
    return masked.toString();
  }
}
