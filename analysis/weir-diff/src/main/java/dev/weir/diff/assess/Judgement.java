package dev.weir.diff.assess;

import java.util.Locale;

/**
 * Whether round-off explains one tensor's error.
 *
 * @param error the relative error that was judged
 * @param limit the largest error that round-off explains here
 * @param reason what is wrong, as a sentence with no final stop; empty if the error is explained
 * @param scaled whether an unexplained update is wrong by a constant factor
 */
record Judgement(Grade grade, double error, double limit, String reason, boolean scaled) {
  enum Grade {
    EXPLAINED,
    /** Beyond the limit, but not by so much that round-off is ruled out. */
    DOUBTFUL,
    UNEXPLAINED
  }

  static Judgement explained(double error, double limit) {
    return new Judgement(Grade.EXPLAINED, error, Math.max(error, limit), "", false);
  }

  static Judgement unexplained(double error, double limit, String reason) {
    return new Judgement(Grade.UNEXPLAINED, error, limit, reason, false);
  }

  static Judgement scaled(double error, double limit, String reason) {
    return new Judgement(Grade.UNEXPLAINED, error, limit, reason, true);
  }

  static Judgement doubtful(double error, double limit, String reason) {
    return new Judgement(Grade.DOUBTFUL, error, limit, reason, false);
  }

  /** Formats an error to two digits. */
  static String figure(double error) {
    return error == 0
        ? "0"
        : String.format(Locale.ROOT, error < 1e-3 || error >= 100 ? "%.1e" : "%.2g", error);
  }

  /** Formats a factor with enough digits to show how far it is from one. */
  static String factor(double factor) {
    int digits = Math.clamp(2 - (long) Math.floor(Math.log10(Math.abs(factor - 1))), 2, 15);
    return String.format(Locale.ROOT, "%." + digits + "g", factor);
  }

  boolean isExplained() {
    return grade == Grade.EXPLAINED;
  }

  boolean isUnexplained() {
    return grade == Grade.UNEXPLAINED;
  }
}
