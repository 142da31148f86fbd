package dev.weir.results.run;

import dev.weir.base.rank.RankFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How a watched program ended.
 *
 * @param exitCode its own, or 128 plus the number of the signal that ended it
 * @param workers what became of its workers, if it had any and they did not all end well
 */
public record ExitStatus(Reason reason, int exitCode, @Nullable RankStates ranks) {
  private static final int SIGNAL_BASE = 128;
  private static final int LAST_SIGNAL = 64;

  /** Who ended it. */
  public enum Reason {
    /** It ended without Weir's doing. */
    EXITED,
    /** Weir stopped it at its deadline. */
    TIMED_OUT,
    /** Weir was told to stop, and stopped it. */
    INTERRUPTED;

    /** The name in {@code run.json}. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  /**
   * How a crew was stopped.
   *
   * @param failed the first rank to fail, if one did
   * @param lastLines that rank's
   * @param stopped the ranks that were still running
   * @param whereabouts a line for each place at which some of those were, and for what others threw
   */
  public record RankStates(
      @Nullable Integer failed,
      List<String> lastLines,
      List<Integer> stopped,
      List<String> stackSummaries) {}

  /** Whether it ended by itself, with code 0. */
  public boolean succeeded() {
    return reason == Reason.EXITED && exitCode == 0;
  }

  /** What went wrong, a line at a time; nothing if it succeeded. */
  public List<String> describe() {
    var lines = new ArrayList<String>();
    int signal = exitCode - SIGNAL_BASE;
    String code =
        "exit code "
            + exitCode
            + (signal > 0 && signal <= LAST_SIGNAL ? ", as if killed by signal " + signal : "");
    if (reason == Reason.EXITED && ranks != null && ranks.failed != null) {
      lines.add(
          "rank "
              + ranks.failed
              + " failed first, with "
              + code
              + (ranks.lastLines.isEmpty() ? "" : "; its last lines were:"));
      ranks.lastLines.forEach(line -> lines.add("  | " + line));
    } else if (!succeeded()) {
      lines.add(
          switch (reason) {
            case TIMED_OUT -> "the program timed out, and was stopped";
            case INTERRUPTED -> "interrupted; the program was stopped";
            case EXITED -> "the program failed with " + code;
          });
    }
    if (ranks != null && !ranks.stopped.isEmpty()) {
      lines.add(
          RankFormat.format(ranks.stopped)
              + (ranks.stopped.size() == 1 ? " was" : " were")
              + " still running, and had to be stopped");
    }
    if (ranks != null) {
      lines.addAll(ranks.stackSummaries);
    }
    return lines;
  }
}
