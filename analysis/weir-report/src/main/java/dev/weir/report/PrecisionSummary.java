package dev.weir.report;

import dev.weir.base.text.Units;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.sanitizer.finding.PrecisionCoverage;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Says what {@code --check-precision} covered, so that its silence is not taken for more. */
public final class PrecisionSummary {
  private static final int MAX_NAMES = 40;

  private PrecisionSummary() {}

  /** A sentence for what was checked, and one for each reason why something was not. */
  public static List<String> of(CheckResults results) {
    List<OperatorChecks> checks = results.traces().stream().map(CheckedTrace::operators).toList();
    var coverage =
        PrecisionCoverage.combine(checks.stream().map(OperatorChecks::precision).toList());
    if (coverage.isEmpty()) {
      return List.of();
    }
    long calls =
        checks.stream()
            .mapToLong(each -> each.checked().getOrDefault(TraceEvent.Checked.Kind.PRECISION, 0L))
            .sum();
    var lines = new ArrayList<String>();
    lines.add(
        "precision was checked in %s of %s%s"
            .formatted(
                Units.count(calls, "call"),
                Units.count(coverage.operators().size(), "operator"),
                coverage.partialCalls() == 0
                    ? ""
                    : "; in "
                        + Units.count(coverage.partialCalls(), "large call")
                        + ", only in part"));
    coverage
        .unchecked()
        .forEach(
            (reason, names) ->
                lines.add("precision was not checked in " + list(names, coverage) + ": " + reason));
    return lines;
  }

  private static String list(Set<String> names, PrecisionCoverage coverage) {
    String listed =
        names.stream()
            .limit(MAX_NAMES)
            .map(
                name -> "`" + name + (coverage.operators().contains(name) ? "` (some calls)" : "`"))
            .collect(Collectors.joining(", "));
    return names.size() > MAX_NAMES ? listed + " and others, which the JSON report lists" : listed;
  }
}
