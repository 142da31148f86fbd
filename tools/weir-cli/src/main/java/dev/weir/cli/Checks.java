package dev.weir.cli;

import dev.weir.report.Report;
import dev.weir.report.SourceLocator;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.StoredRun;
import dev.weir.results.run.TraceFiles;
import dev.weir.sanitizer.Suppressions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks stored traces and runs, and keeps what comes of them. One unreadable path does not stop
 * the others.
 */
final class Checks {
  private final SharedOptions shared;
  private final Console console;
  private final Suppressions suppressions;
  private final List<Report> reports = new ArrayList<>();
  private final Map<String, SourceLocator> sources = new HashMap<>();
  private final Set<Path> entered = new HashSet<>();
  private boolean hasVerdict;

  Checks(SharedOptions shared, Console console) throws IOException {
    this.shared = shared;
    this.console = console;
    suppressions = shared.suppressions();
  }

  /** Takes a trace, a run, a folder of either, or {@code -}. */
  void add(String path) {
    try {
      check(path);
    } catch (IOException failure) {
      addUnreadable(FailureMessages.describe(failure));
    }
  }

  Report report() {
    return Report.joining(reports);
  }

  /** Whether there is more to report than why nothing could be read. */
  boolean hasVerdict() {
    return hasVerdict;
  }

  SourceLocator sourcesOf(CheckedTrace trace) {
    return Objects.requireNonNull(sources.get(trace.file()));
  }

  private void check(String name) throws IOException {
    if (name.equals("-")) {
      var check = new TraceCheck(name, suppressions, _ -> {});
      check.read(console.in());
      addTrace(check, null, near(Path.of("")));
      return;
    }
    Path path = Path.of(name);
    if (!Files.isDirectory(path)) {
      addTrace(TraceCheck.of(path, suppressions), null, near(path.resolveSibling("")));
    } else if (!checkDirectory(path)) {
      throw new IOException(path + ": holds no trace (*.jsonl or *.jsonl.gz)");
    }
  }

  /** Checks a run, or a plain folder and every folder under it. Says whether it met either. */
  private boolean checkDirectory(Path root) throws IOException {
    entered.add(root.toRealPath());
    Optional<RunInfo> run = RunDirectory.readInfo(root);
    if (run.isPresent()) {
      StoredRun stored = StoredRun.check(root, run.get(), suppressions);
      stored.notes().forEach(console::say);
      addVerdict(
          Report.of(stored),
          new SourceLocator(shared.sourcesBefore(run.get().sources()), run.get().started()));
      return true;
    }
    List<TraceFiles.StoredTrace> traces = TraceFiles.in(root);
    SourceLocator quoted = near(root);
    for (TraceFiles.StoredTrace trace : traces) {
      addTrace(TraceCheck.of(trace.file(), suppressions), trace.rank(), quoted);
    }
    for (Path file : TraceFiles.misnamed(root)) {
      String warning = file + " is not checked, since its name does not end in .jsonl or .jsonl.gz";
      reports.add(new Report(List.of(), List.of(warning), List.of()));
    }
    boolean met = !traces.isEmpty();
    for (Path folder : TraceFiles.unsearchedFolders(root)) {
      try {
        met |= !entered.contains(folder.toRealPath()) && checkDirectory(folder);
      } catch (IOException failure) {
        addUnreadable(FailureMessages.describe(failure));
        met = true;
      }
    }
    return met;
  }

  /** What was found before a broken line is still reported. */
  private void addTrace(TraceCheck check, @Nullable Integer rank, SourceLocator quoted) {
    CheckedTrace trace = check.result(rank);
    check.failure().ifPresent(this::addUnreadable);
    if (check.failure().isEmpty() || !trace.verdict().findings().isEmpty()) {
      List<String> warnings =
          check.failure().isEmpty() && trace.isMissingExit()
              ? List.of(
                  trace.file() + " stops before its process's end, so the rest is not checked")
              : List.of();
      addVerdict(new Report(List.of(trace), warnings, List.of()), quoted);
    }
  }

  private void addVerdict(Report report, SourceLocator quoted) {
    hasVerdict = true;
    reports.add(report);
    report.traces().forEach(trace -> sources.put(trace.file(), quoted));
  }

  private void addUnreadable(String message) {
    reports.add(new Report(List.of(), List.of(), List.of(message)));
  }

  private SourceLocator near(Path folder) throws IOException {
    return new SourceLocator(
        shared.sourcesBefore(List.of(folder.toAbsolutePath(), Path.of("").toAbsolutePath())),
        Instant.MAX);
  }
}
