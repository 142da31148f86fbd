package dev.weir.cli;

import dev.weir.report.Report;
import dev.weir.report.Subject;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads what a report is to be about. */
record Subjects(SharedOptions shared, Console console) {
  /**
   * Judges it as {@code weir check} does.
   *
   * @throws IOException if it is no run, and has no trace that can be read
   */
  Subject read(String name) throws IOException {
    var checks = new Checks(shared, console);
    checks.add(name);
    Report report = checks.report();
    if (!checks.hasVerdict()) {
      throw new IOException(report.unreadable().getFirst());
    }
    Path path = Path.of(name);
    RunInfo info = Files.isDirectory(path) ? RunDirectory.readInfo(path).orElse(null) : null;
    return new Subject(name, report, info, checks::sourcesOf);
  }

  /** The same for one side of a comparison, which may be tensors alone. */
  @Nullable Subject readIfTraced(Path path) throws IOException {
    boolean traced =
        Files.isDirectory(path)
            ? RunDirectory.readInfo(path).isPresent()
            : path.toString().matches("(?s).*\\.jsonl(\\.gz)?");
    return traced ? read(path.toString()) : null;
  }
}
