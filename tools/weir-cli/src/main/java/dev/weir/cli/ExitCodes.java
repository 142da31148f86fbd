package dev.weir.cli;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Comparison;
import dev.weir.results.check.CheckResults;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.ReportInput;
import dev.weir.trace.Severity;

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

  /** A difference outranks what could not be compared, and that outranks a warning. */
  static int of(Comparison comparison, boolean strict) {
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
      return BAD_INPUT;
    }
    boolean failed = comparison.first() != null || (strict && !comparison.warnings().isEmpty());
    return failed ? FINDINGS : CLEAN;
  }

  /** The code that a report's traces and tensors deserve together. */
  static int of(ReportInput input, boolean strict) {
    int ofTraces = of(input.combinedChecks(), strict);
    ComparedRuns compared = input.compared();
    if (compared == null) {
      return ofTraces;
    }
    boolean tensorsAgree = compared.comparison().verdict().agrees();
    return ofTraces == BAD_INPUT || (tensorsAgree && ofTraces != CLEAN)
        ? ofTraces
        : of(compared.comparison(), strict);
  }
}
