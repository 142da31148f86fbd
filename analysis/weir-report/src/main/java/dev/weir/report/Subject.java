package dev.weir.report;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.RunInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A trace or a run that a report is about.
 *
 * @param name what the user called it
 * @param info null unless it is a run
 */
public record Subject(
    String name,
    Report report,
    @Nullable RunInfo info,
    Function<CheckedTrace, SourceLocator> sources) {
  /**
   * How its program failed, and in which kernels: what no finding says, and a report must not hide.
   */
  public List<String> mishaps() {
    var mishaps = new ArrayList<>(report.failures());
    report.traces().forEach(trace -> mishaps.addAll(TextReport.notes(trace)));
    return mishaps;
  }
}
