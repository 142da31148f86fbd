package dev.weir.results.load;

import dev.weir.diff.summary.DumpHistory;
import dev.weir.results.check.CheckResults;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one report shows.
 *
 * @param runs the results of each side that has traces; of two, the expected side comes first
 * @param compared the comparison of two sides' tensors, if one was made
 * @param dump a single run's dump, if it has one and the report shows it
 * @param warnings about the report as a whole
 */
public record ReportInput(
    List<RunResults> runs,
    @Nullable ComparedRuns compared,
    @Nullable DumpHistory dump,
    List<String> warnings) {
  /** Creates an input with no dump of a single run. */
  public ReportInput(
      List<RunResults> runs, @Nullable ComparedRuns compared, List<String> warnings) {
    this(runs, compared, null, warnings);
  }

  /** One run, with no comparison. */
  public static ReportInput of(RunResults run) {
    return new ReportInput(List.of(run), null, List.of());
  }

  /** A copy with the dump in a run's folder, if it has one. */
  public ReportInput withDump(Path run) throws IOException {
    return new ReportInput(runs, compared, DumpHistory.read(run).orElse(null), warnings);
  }

  /** The findings and warnings of all sides together. */
  public CheckResults combinedChecks() {
    var parts = new ArrayList<>(runs.stream().map(RunResults::checks).toList());
    parts.add(CheckResults.ofWarnings(warnings));
    return CheckResults.combine(parts);
  }
}
