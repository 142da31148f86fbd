package dev.weir.cli;

import dev.weir.base.file.RunLayout;
import dev.weir.report.page.Page;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/**
 * Writes the page into a run's folder. The verdict is valid without it, so a failure is only
 * printed.
 */
final class ReportPageWriter {

  private ReportPageWriter() {}

  /** Returns whether the page was written. */
  static boolean tryWrite(Path root, Callable<Page> page, Console console) {
    Path file = root.resolve(RunLayout.PAGE);
    try {
      AtomicFile.replace(file, page.call()::write);
      return true;
    } catch (Exception | OutOfMemoryError failure) {
      console.printMessage("the run has no page: " + FailureMessages.describe(failure));
      return false;
    }
  }
}
