package dev.weir.results.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.results.check.CheckResults;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How a program under Weir ended.
 *
 * @param exitCode the program's own, or 128 plus the number of the signal that ended it
 * @param ranks null unless Weir started its ranks, and one of them failed or had to be stopped
 */
public record ExitStatus(Reason reason, int exitCode, @Nullable RankStates ranks) {
  /** A program that exited with code 0. */
  public static final ExitStatus SUCCESS = new ExitStatus(Reason.EXITED, 0, null);

  private static final int SIGNAL_BASE = 128;
  private static final int LAST_SIGNAL = 64;

  /** Why it ended. */
  public enum Reason {
    /** It exited or crashed by itself. */
    EXITED,
    /** Weir stopped it at its timeout. */
    TIMED_OUT,
    /** Weir stopped it, since its ranks were certain to wait for each other forever. */
    DEADLOCKED,
    /** Weir was interrupted, and stopped it. */
    INTERRUPTED;

    /** The name in {@code run.json}. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  /**
   * What the ranks were doing when their job failed or was stopped.
   *
   * @param failed the first rank to fail, if one did
   * @param lastLines the end of that rank's output
   * @param stopped the ranks that were still running
   * @param stackSummaries a line for each source line at which some of those were, and for each
   *     exception that another rank had printed
   */
  public record RankStates(
      @Nullable Integer failed,
      List<String> lastLines,
      List<Integer> stopped,
      List<String> stackSummaries) {
    /** Describes the ranks other than the one that failed first, a line at a time. */
    public List<String> describeOtherRanks() {
      var lines = new ArrayList<String>();
      if (!stopped.isEmpty()) {
        lines.add(
            RankFormat.format(stopped)
                + (stopped.size() == 1 ? " was" : " were")
                + " still running, and had to be stopped");
      }
      lines.addAll(stackSummaries);
      return lines;
    }
  }

  /** Whether it exited by itself, with code 0. */
  public boolean succeeded() {
    return reason == Reason.EXITED && exitCode == 0;
  }

  /** The first rank to fail, if one is known. */
  public @Nullable Integer failedRank() {
    return ranks == null ? null : ranks.failed;
  }

  /** What went wrong, a line at a time, of which the first is a summary. Empty if it succeeded. */
  public List<String> describe() {
    var lines = new ArrayList<String>();
    int signal = exitCode - SIGNAL_BASE;
    String code =
        "exit code "
            + exitCode
            + (signal > 0 && signal <= LAST_SIGNAL ? ", as if killed by signal " + signal : "");
    if (reason == Reason.EXITED && ranks != null && ranks.failed != null) {
      lines.add(
          "rank %s failed first, with %s%s"
              .formatted(
                  ranks.failed, code, ranks.lastLines.isEmpty() ? "" : "; its last lines were:"));
      ranks.lastLines.forEach(line -> lines.add("  | " + line));
    } else if (!succeeded()) {
      lines.add(
          switch (reason) {
            case TIMED_OUT -> "the program timed out, and was stopped";
            case DEADLOCKED -> "the ranks were deadlocked, so the program was stopped";
            case INTERRUPTED -> "interrupted; the program was stopped";
            case EXITED -> "the program failed with " + code;
          });
    }
    if (ranks != null) {
      lines.addAll(ranks.describeOtherRanks());
    }
    return lines;
  }

  /** The value of {@link CheckResults#failures} for this program. */
  List<String> asFailures() {
    return describe().stream().limit(1).toList();
  }
}
