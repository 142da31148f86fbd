package dev.weir.cli;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.report.page.Page;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import dev.weir.results.load.ReportInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * Writes the page into a run's folder. The verdict is valid without it, so a failure is only
 * printed.
 */
final class ReportPageWriter {

  private ReportPageWriter() {}

  /**
   * Writes an empty page to nowhere, on a thread of its own. The JSON parser's initializers and the
   * opening of jars for the page's resources then overlap the program, and do not follow it.
   */
  static void warmUp() {
    Thread.ofPlatform().daemon().name("weir-warm-up").start(ReportPageWriter::writeEmptyPage);
  }

  private static void writeEmptyPage() {
    try {
      var _ = Json.parse(new ByteArrayInputStream(new byte[] {'{', '}'}));
      new Page(new ReportInput(List.of(), null, List.of()), List.of())
          .write(OutputStream.nullOutputStream());
    } catch (IOException | RuntimeException | OutOfMemoryError _) {
      // If it recurs with the real page, it is reported then.
    }
  }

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
