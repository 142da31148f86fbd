package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.numerics.NonFiniteWording;
import dev.weir.trace.Severity;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Keeps a NaN that one rank made from being reported again by each rank that received it. */
final class ReceivedValues {
  private ReceivedValues() {}

  /** Drops the findings about received values from each run in which some rank made one. */
  static List<CheckedTrace> withoutExplained(List<CheckedTrace> traces) {
    Set<String> explained =
        traces.stream()
            .filter(trace -> trace.verdict().findings().stream().anyMatch(ReceivedValues::isOrigin))
            .map(MergedFinding::runOf)
            .collect(Collectors.toSet());
    return traces.stream()
        .map(
            trace ->
                !explained.isEmpty() && explained.contains(MergedFinding.runOf(trace))
                    ? trace.without(NonFiniteWording::isReceived)
                    : trace)
        .toList();
  }

  private static boolean isOrigin(Finding finding) {
    return finding.kind() == FindingKind.NON_FINITE
        && finding.severity() == Severity.ERROR
        && !NonFiniteWording.isReceived(finding);
  }
}
