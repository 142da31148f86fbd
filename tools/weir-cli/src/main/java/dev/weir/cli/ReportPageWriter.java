package dev.weir.cli;

import dev.weir.report.page.Page;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** Leaves a page in a run's folder. The verdict stands without it, so a failure is only told. */
final class ReportPageWriter {
  static final String NAME = "report.html";

  private ReportPageWriter() {}

  /** Says whether it did. */
  static boolean leave(Path root, Callable<Page> page, Console console) {
    Path file = root.resolve(NAME);
    try {
      AtomicFile.replace(file, page.call()::write);
      return true;
    } catch (Exception | OutOfMemoryError failure) {
      console.say("the run has no page: " + FailureMessages.describe(failure));
      return false;
    }
  }
}
