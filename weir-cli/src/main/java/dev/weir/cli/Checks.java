package dev.weir.cli;

import dev.weir.report.Report;
import dev.weir.report.Sources;
import dev.weir.run.CheckedTrace;
import dev.weir.run.RunDirectory;
import dev.weir.run.RunInfo;
import dev.weir.run.SharedRun;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.text.Ranks;
import java.io.IOException;
import java.io.InputStream;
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
 * Checks stored traces, and keeps what comes of them. One unreadable path does not stop the others.
 */
final class Checks {
  private final SharedOptions shared;
  private final InputStream in;
  private final Suppressions suppressions;
  private final List<CheckedTrace> traces = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final Map<String, Sources> sources = new HashMap<>();
  private final Set<Path> entered = new HashSet<>();

  Checks(SharedOptions shared, InputStream in) throws IOException {
    this.shared = shared;
    this.in = in;
    suppressions = shared.suppressions();
  }

  /** Takes a trace, a run, a folder of either, or {@code -}. */
  void add(String path) {
    try {
      check(path);
    } catch (IOException failure) {
      unreadable.add(Console.describe(failure));
    }
  }

  Report report() {
    return new Report(traces, warnings, unreadable);
  }

  Sources sourcesOf(CheckedTrace trace) {
    return Objects.requireNonNull(sources.get(trace.file()));
  }

  private void check(String name) throws IOException {
    if (name.equals("-")) {
      check(in, name, null, near(Path.of("")));
      return;
    }
    Path path = Path.of(name);
    if (Files.isDirectory(path)) {
      if (!checkDirectory(path)) {
        throw new IOException(path + ": holds no trace (*.jsonl or *.jsonl.gz)");
      }
    } else {
      try (InputStream trace = Files.newInputStream(path)) {
        check(trace, name, null, near(path.resolveSibling("")));
      }
    }
  }

  /** Checks a run, or a plain folder and every folder under it. Says whether it met a trace. */
  private boolean checkDirectory(Path root) throws IOException {
    Optional<RunInfo> run = RunDirectory.readInfo(root);
    Sources quoted =
        run.isPresent()
            ? new Sources(shared.sourcesBefore(run.get().sources()), run.get().started())
            : near(root);
    if (run.isPresent() && !run.get().ranToItsEnd()) {
      warnings.add(
          root + " is a run that has not come to its end; its status is " + run.get().status());
    }
    List<Integer> unended = run.isPresent() ? SharedRun.unended(root, run.get()) : List.of();
    if (!unended.isEmpty()) {
      warnings.add(root + " has no end of " + Ranks.spell(unended));
    }
    List<RunDirectory.StoredTrace> stored = RunDirectory.traces(root);
    for (RunDirectory.StoredTrace trace : stored) {
      try (InputStream file = Files.newInputStream(trace.file())) {
        check(file, trace.file().toString(), trace.rank(), quoted);
      } catch (IOException failure) {
        unreadable.add(Console.describe(failure));
      }
    }
    boolean met = !stored.isEmpty();
    entered.add(root.toRealPath());
    for (Path folder : run.isPresent() ? List.<Path>of() : RunDirectory.otherFolders(root)) {
      met |= !entered.contains(folder.toRealPath()) && checkDirectory(folder);
    }
    return met;
  }

  private void check(InputStream trace, String name, @Nullable Integer rank, Sources quoted)
      throws IOException {
    try {
      traces.add(
          CheckedTrace.of(name, new Sanitizer(suppressions, _ -> {}).check(trace, name), rank));
    } catch (OutOfMemoryError full) {
      throw new IOException(name + ": " + Main.OUT_OF_MEMORY, full);
    }
    sources.put(name, quoted);
  }

  private Sources near(Path folder) throws IOException {
    return new Sources(
        shared.sourcesBefore(List.of(folder.toAbsolutePath(), Path.of("").toAbsolutePath())),
        Instant.MAX);
  }
}
