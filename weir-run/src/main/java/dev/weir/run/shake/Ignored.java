package dev.weir.run.shake;

import java.util.List;
import java.util.regex.Pattern;

/**
 * The text of a program's output that is never compared.
 *
 * @param timings whether what looks like one is among it. Runs in program order can agree on a
 *     timing, such as a wait of no time, and shaking changes it
 * @param patterns the user's own
 */
public record Ignored(boolean timings, List<Pattern> patterns) {
  private static final String TIME =
      "[nuµμm]s|[nuµμm]?secs?|(?:nano|micro|milli)?seconds?|millis|nanos";
  private static final String UNIT =
      " ?(?:"
          + TIME
          + "|s|minutes?|[kmgt]?flops|fps|(?:[kmgt]?i?b|it|[a-z]{3,12})/s(?:ec)?)(?![\\w=/])";

  /** A word starts after what is no letter, or with a capital after a small one. */
  private static final String START = "(?:(?<!\\p{L})|(?-i:(?<=[a-z])(?=[A-Z])))";

  /** A word for time and a few more, or a unit and only punctuation. */
  private static final String LABEL =
      START
          + "(?:(?:(?:run)?time|elapsed|took|duration|latency|throughput)(?-i:(?![a-z]))[^0-9,;|]{0,24}?|(?:"
          + TIME
          + "|\\(s)[)\\]\"']* ?[:=] *)";

  /** A number with a unit of time or of rate after it, or such a label before it. */
  private static final Pattern TIMING =
      Pattern.compile(
          "(?i)(?<![\\w.])%1$s%2$s|(?<label>%3$s)%1$s(?:%2$s)?"
              .formatted(Words.NUMBER, UNIT, LABEL));

  private static final String STRUCK = "\u23F1";

  /** The line with all that is ignored struck out. */
  String strike(String line) {
    String struck = line;
    for (Pattern pattern : patterns) {
      struck = pattern.matcher(struck).replaceAll(STRUCK);
    }
    return timings ? TIMING.matcher(struck).replaceAll("${label}" + STRUCK) : struck;
  }
}
