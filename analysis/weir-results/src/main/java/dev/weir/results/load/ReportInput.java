package dev.weir.results.load;

import dev.weir.results.check.CheckResults;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one report shows.
 *
 * @param runs the results of each side that has traces; of two, the expected side comes first
 * @param compared the comparison of two sides' tensors, if one was made
 * @param warnings about the report as a whole
 */
public record ReportInput(
    List<RunResults> runs, @Nullable ComparedRuns compared, List<String> warnings) {
  /** One run, with no comparison. */
  public static ReportInput of(RunResults run) {
    return new ReportInput(List.of(run), null, List.of());
  }

  /** The findings and warnings of all sides together. */
  public CheckResults combinedChecks() {
    var parts = new ArrayList<>(runs.stream().map(RunResults::checks).toList());
    parts.add(CheckResults.ofWarnings(warnings));
    return CheckResults.combine(parts);
  }
}
