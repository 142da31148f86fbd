package dev.weir.cli;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Comparison;
import dev.weir.results.check.CheckResults;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.ReportInput;
import dev.weir.trace.Severity;
import java.util.Objects;

/** The exit codes, which users' scripts are written against. */
final class ExitCodes {
  static final int CLEAN = 0;
  static final int FINDINGS = 1;
  static final int BAD_INPUT = 2;
  static final int PROGRAM_FAILED = 3;

  private ExitCodes() {}

  static int of(CheckResults results, boolean strict) {
    if (!results.unreadable().isEmpty()) {
      return BAD_INPUT;
    }
    if (results.count(Severity.ERROR) > 0) {
      return FINDINGS;
    }
    // A failed program leaks and truncates, and those warnings must not hide that it failed.
    if (results.failed()) {
      return PROGRAM_FAILED;
    }
    return strict && results.count(Severity.WARNING) > 0 ? FINDINGS : CLEAN;
  }

  /**
   * The code of a comparison: by its assessment if round-off is allowed, or else by its verdict.
   */
  static int of(Comparison comparison, boolean allowRoundOff, boolean strict) {
    int code = allowRoundOff ? ofAssessment(comparison) : ofVerdict(comparison);
    return code == CLEAN && strict && !comparison.warnings().isEmpty() ? FINDINGS : code;
  }

  /** The code that a report's traces and tensors deserve together. */
  static int of(ReportInput input, boolean allowRoundOff, boolean strict) {
    int ofTraces = of(input.combinedChecks(), strict);
    ComparedRuns compared = input.compared();
    if (compared == null) {
      return ofTraces;
    }
    boolean tensorsPass = of(compared.comparison(), allowRoundOff, false) == CLEAN;
    return ofTraces == BAD_INPUT || (tensorsPass && ofTraces != CLEAN)
        ? ofTraces
        : of(compared.comparison(), allowRoundOff, strict);
  }

  /** A difference outranks what could not be compared. */
  private static int ofVerdict(Comparison comparison) {
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
      return BAD_INPUT;
    }
    return comparison.first() == null ? CLEAN : FINDINGS;
  }

  /** A fault outranks what could not be compared, and that never passes as round-off. */
  private static int ofAssessment(Comparison comparison) {
    return switch (Objects.requireNonNull(comparison.assessment()).conclusion()) {
      case FAULT -> FINDINGS;
      case UNSURE -> comparison.verdict() == Verdict.INCONCLUSIVE ? BAD_INPUT : FINDINGS;
      case IDENTICAL, ROUND_OFF -> comparison.unverified().isEmpty() ? CLEAN : BAD_INPUT;
    };
  }
}
