package dev.weir.run;

import java.util.Locale;

/**
 * How a watched program ended.
 *
 * @param exitCode its own, or 128 plus the number of the signal that ended it
 */
public record Ending(Status status, int exitCode) {
  /** Who ended it. */
  public enum Status {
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

  /** Whether it ended by itself, with code 0. */
  public boolean succeeded() {
    return status == Status.EXITED && exitCode == 0;
  }
}
