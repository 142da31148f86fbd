package dev.weir.intercept.ring;

/**
 * A report from a process that has no connection to Weir.
 *
 * @param kind {@link #UNRECORDED}, or a word of the hook's own
 * @param text empty if the process had no descriptor or disk space left
 */
public record Notice(long pid, String kind, String text) {
  /** The process's calls are not recorded, for the reason in the text. */
  public static final String UNRECORDED = "unrecorded";
}
