package dev.weir.cli;

import dev.weir.report.Report;
import dev.weir.trace.Severity;

/** The exit codes, which users' scripts are written against. */
final class Exit {
  static final int CLEAN = 0;
  static final int FINDINGS = 1;
  static final int BAD_INPUT = 2;
  static final int PROGRAM_FAILED = 3;

  private Exit() {}

  static int of(Report report, boolean strict) {
    if (!report.unreadable().isEmpty()) {
      return BAD_INPUT;
    }
    if (report.count(Severity.ERROR) > 0) {
      return FINDINGS;
    }
    // A failed program leaks and truncates, and those warnings must not hide that it failed.
    if (report.failed()) {
      return PROGRAM_FAILED;
    }
    return strict && report.count(Severity.WARNING) > 0 ? FINDINGS : CLEAN;
  }
}
