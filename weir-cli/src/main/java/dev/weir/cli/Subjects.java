package dev.weir.cli;

import dev.weir.report.Report;
import dev.weir.report.Sources;
import dev.weir.report.Subject;
import dev.weir.run.CheckedTrace;
import dev.weir.run.RunDirectory;
import dev.weir.run.RunInfo;
import dev.weir.run.StoredFindings;
import dev.weir.sanitizer.Suppressions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what a report is to be about. */
record Subjects(SharedOptions shared, Console console) {
  /**
   * A run keeps the findings that it had; anything else is checked now.
   *
   * @throws IOException if there is no trace that can be read
   */
  Subject read(String name) throws IOException {
    Path path = Path.of(name);
    Optional<StoredFindings> stored = StoredFindings.read(path);
    RunInfo info = Files.isDirectory(path) ? RunDirectory.readInfo(path).orElse(null) : null;
    if (stored.isPresent() && info != null && !info.status().equals("running")) {
      Suppressions rules = shared.suppressions();
      var sources = new Sources(shared.sourcesBefore(info.sources()), info.started());
      List<CheckedTrace> traces =
          stored.get().traces().stream().map(trace -> without(rules, trace)).toList();
      return new Subject(
          name,
          new Report(traces, stored.get().warnings(), stored.get().unreadable()),
          info,
          _ -> sources);
    }
    var checks = new Checks(shared, console.in());
    checks.add(name);
    Report report = checks.report();
    if (report.traces().isEmpty()) {
      throw new IOException(report.unreadable().getFirst());
    }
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

  private static CheckedTrace without(Suppressions rules, CheckedTrace trace) {
    return StoredFindings.with(
        trace,
        trace.verdict().findings().stream()
            .filter(each -> !rules.matches(each.kind(), each.call(), each.other(), each.buffer()))
            .toList());
  }
}
