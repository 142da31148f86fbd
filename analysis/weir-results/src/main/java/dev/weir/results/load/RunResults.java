package dev.weir.results.load;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * The loaded results of a run, or of some stored traces.
 *
 * @param name what the user called it
 * @param info null unless it is one run
 * @param sourcesByFile where the source files are, for each {@link CheckedTrace#file}
 * @param storedRuns the parts of {@code checks} that are runs, if they were read from their
 *     directories
 */
public record RunResults(
    String name,
    CheckResults checks,
    @Nullable RunInfo info,
    Map<String, SourceRoots> sourcesByFile,
    SortedMap<Path, CheckResults> storedRuns) {
  /** Results whose traces all have the same source files. */
  public static RunResults of(
      String name, CheckResults checks, @Nullable RunInfo info, SourceRoots sources) {
    var byFile = new HashMap<String, SourceRoots>();
    checks.traces().forEach(trace -> byFile.put(trace.file(), sources));
    return new RunResults(name, checks, info, byFile, Collections.emptySortedMap());
  }

  /** Where the source files of one of its traces are. */
  public SourceRoots sourcesOf(CheckedTrace trace) {
    return Objects.requireNonNull(sourcesByFile.get(trace.file()));
  }
}
