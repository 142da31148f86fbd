package dev.weir.results.load;

import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.DriftCheck;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.flight.FlightFile;
import dev.weir.results.flight.FlightRecorderCheck;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import dev.weir.results.run.StoredRun;
import dev.weir.results.run.TraceFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Checks trace files, Flight Recorder dumps, runs and folders of those, and accumulates the
 * results. One unreadable path does not stop the others.
 */
public final class StoredTraceChecker {
  private final SuppressionSet suppressions;
  private final List<Path> extraSources;
  private final Consumer<String> onNote;
  private final List<CheckResults> parts = new ArrayList<>();
  private final Map<String, SourceRoots> sourcesByFile = new HashMap<>();
  private final SortedMap<Path, CheckResults> storedRuns = new TreeMap<>();
  private final Set<Path> visited = new HashSet<>();
  private final LooseTraces looseTraces;
  private final FlightRecorderCheck flightDumps;
  private boolean hasVerdict;

  /**
   * Starts with no results.
   *
   * @param extraSources folders to search for source files before the usual ones
   * @param onNote receives what the user should know that is not part of the results
   */
  public StoredTraceChecker(
      SuppressionSet suppressions, List<Path> extraSources, Consumer<String> onNote) {
    this.suppressions = suppressions;
    this.extraSources = extraSources;
    this.onNote = onNote;
    looseTraces = new LooseTraces(suppressions);
    flightDumps = new FlightRecorderCheck(suppressions);
  }

  /** Checks a trace file, a Flight Recorder dump, a run, or a folder of those. */
  public void add(Path path) {
    try {
      if (FlightFile.isDump(path)) {
        addFlightDump(path);
      } else if (!Files.isDirectory(path)) {
        addTrace(looseTraces.checkNamed(path), null, sourcesNear(path.resolveSibling("")));
      } else if (!addDirectory(path)) {
        addUnreadable(
            path + ": holds no trace (*.jsonl or *.jsonl.gz) and no Flight Recorder dump");
      }
    } catch (IOException failure) {
      addUnreadable(FailureMessages.describe(failure));
    }
  }

  /** Checks a trace that messages call {@code name}. The caller closes the stream. */
  public void add(InputStream trace, String name) {
    TraceCheck check = looseTraces.start(name);
    check.read(trace);
    addTrace(check, null, sourcesNear(Path.of("")));
  }

  /** Whether there is more to report than why nothing could be read. */
  public boolean hasVerdict() {
    return hasVerdict || flightDumps.hasCalls();
  }

  /** Everything that has been added, under this name. Nothing may be added afterwards. */
  public RunResults results(String name, @Nullable RunInfo info) {
    CheckResults traces = looseTraces.addMatchesTo(CheckResults.combine(parts));
    CheckResults checks = CheckResults.combine(List.of(traces, flightDumps.results()));
    return new RunResults(name, checks, info, Map.copyOf(sourcesByFile), storedRuns);
  }

  /** Checks a run, or a plain folder and every folder under it. Returns whether it found any. */
  private boolean addDirectory(Path root) throws IOException {
    visited.add(root.toRealPath());
    Optional<RunInfo> run = RunInfo.read(root);
    if (run.isPresent()) {
      StoredRun stored = StoredRun.check(root, run.get(), suppressions);
      stored.notes().forEach(onNote);
      CheckResults results = stored.results();
      storedRuns.put(root, results);
      addVerdict(results, run.get().sourceRoots().precededBy(extraSources));
      return true;
    }
    var dumps = new LinkedHashSet<>(TraceFiles.allFiles(root));
    dumps.removeIf(file -> !FlightFile.isDump(file));
    dumps.forEach(this::addFlightDump);
    List<TraceFiles.StoredTrace> traces =
        TraceFiles.in(root).stream().filter(trace -> !dumps.contains(trace.file())).toList();
    for (TraceFiles.StoredTrace trace : traces) {
      addTrace(looseTraces.checkFound(trace.file()), trace.rank(), sourcesNear(root));
    }
    for (Path file : TraceFiles.misnamed(root)) {
      if (!dumps.contains(file)) {
        String reason = " is not checked, since its name does not end in .jsonl or .jsonl.gz";
        parts.add(CheckResults.ofWarnings(List.of(file + reason)));
      }
    }
    CheckResults drifts = DriftCheck.of(root, suppressions);
    if (drifts.traces().isEmpty()) {
      parts.add(drifts);
    } else {
      addVerdict(drifts, sourcesNear(root));
    }
    boolean found = !drifts.traces().isEmpty() || !traces.isEmpty() || !dumps.isEmpty();
    for (Path folder : TraceFiles.unsearchedFolders(root)) {
      try {
        found |= !visited.contains(folder.toRealPath()) && addDirectory(folder);
      } catch (IOException failure) {
        addUnreadable(FailureMessages.describe(failure));
        found = true;
      }
    }
    return found;
  }

  /** What was found before a malformed line is still reported. */
  private void addTrace(TraceCheck check, @Nullable Integer rank, SourceRoots sources) {
    CheckedTrace trace = check.result(rank);
    check.failure().ifPresent(this::addUnreadable);
    if (!trace.stoppedEarly()
        || !trace.verdict().findings().isEmpty()
        || trace.collectives().events() > 0) {
      List<String> warnings =
          trace.isMissingExit()
              ? List.of(
                  trace.file() + " stops before its process's end, so the rest is not checked")
              : List.of();
      addVerdict(new CheckResults(List.of(trace), warnings, List.of()), sources);
    }
  }

  private void addFlightDump(Path file) {
    SourceRoots sources = sourcesNear(file.resolveSibling(""));
    flightDumps.add(file, sources.folders());
    sourcesByFile.put(file.toString(), sources);
  }

  private void addVerdict(CheckResults results, SourceRoots sources) {
    hasVerdict = true;
    parts.add(results);
    results.traces().forEach(trace -> sourcesByFile.put(trace.file(), sources));
  }

  private void addUnreadable(String message) {
    parts.add(new CheckResults(List.of(), List.of(), List.of(message)));
  }

  private SourceRoots sourcesNear(Path folder) {
    return SourceRoots.workingDirectory()
        .precededBy(List.of(folder.toAbsolutePath()))
        .precededBy(extraSources);
  }
}
