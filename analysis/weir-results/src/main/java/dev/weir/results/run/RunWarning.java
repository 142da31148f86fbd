package dev.weir.results.run;

/** A reason why a run's clean verdict would mean less than it seems to. */
public record RunWarning(Topic topic, String message) {
  /** What a warning is about, where a caller treats that differently. */
  public enum Topic {
    /** Dumps were requested, and the program made none. */
    NOTHING_DUMPED,
    /** Anything else. */
    GENERAL
  }

  /** A warning that needs no special treatment. */
  public static RunWarning of(String message) {
    return new RunWarning(Topic.GENERAL, message);
  }
}
