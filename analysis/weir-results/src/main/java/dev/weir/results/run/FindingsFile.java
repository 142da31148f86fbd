package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.FindingsJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Stores and loads {@code findings.json}, in a run's folder or in the folder of one of its ranks.
 */
public final class FindingsFile {
  private FindingsFile() {}

  /**
   * What a run recorded; empty if the folder is not a run, or the run has not ended. A run may have
   * been moved, so each trace is renamed for where it is now, also in the messages that start with
   * its name. {@link StoredRun} turns this into the run's verdict.
   */
  public static Optional<CheckResults> read(Path run) throws IOException {
    if (!Files.isRegularFile(run.resolve(RunLayout.FINDINGS)) || RunInfo.read(run).isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        JsonFiles.read(
            run.resolve(RunLayout.FINDINGS), json -> relocate(FindingsJson.read(json), run)));
  }

  /** Loads the file with the paths that were written into it. */
  static CheckResults readVerbatim(Path folder) throws IOException {
    return JsonFiles.read(folder.resolve(RunLayout.FINDINGS), FindingsJson::read);
  }

  static void write(Path folder, CheckResults results) throws IOException {
    AtomicFile.replace(folder.resolve(RunLayout.FINDINGS), out -> FindingsJson.write(results, out));
  }

  /** Renames each trace for its place in {@code run}. */
  static CheckResults relocate(CheckResults recorded, Path run) {
    var traces = new ArrayList<CheckedTrace>();
    var warnings = new ArrayList<>(recorded.warnings());
    var unreadable = new ArrayList<>(recorded.unreadable());
    var newPaths = new HashMap<String, String>();
    for (CheckedTrace trace : recorded.traces()) {
      String oldPath = trace.file();
      Path newPath =
          RunLayout.rankFolder(run, Objects.requireNonNullElse(trace.rank(), 0))
              .resolve(oldPath.substring(oldPath.lastIndexOf('/') + 1));
      traces.add(trace.movedTo(newPath, trace.rank()));
      newPaths.put(oldPath, newPath.toString());
      UnaryOperator<String> rename =
          message ->
              message.startsWith(oldPath) ? newPath + message.substring(oldPath.length()) : message;
      warnings.replaceAll(rename);
      unreadable.replaceAll(rename);
    }
    UnaryOperator<String> moved = file -> newPaths.getOrDefault(file, file);
    traces.replaceAll(trace -> trace.withOtherFiles(moved));
    return new CheckResults(
        traces,
        warnings,
        unreadable,
        recorded.failures(),
        recorded.nonFiniteDumps(),
        recorded.collectives().stream().map(each -> each.withFiles(moved)).toList(),
        recorded.stacks());
  }
}
