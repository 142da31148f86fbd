package dev.weir.sanitizer;

import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of checking one trace.
 *
 * @param header the trace's header, which names its producer, if it has one
 * @param events how many events were checked
 * @param complete whether the trace reached its {@code exit}
 * @param findings the findings, in the order of their lines
 * @param suppressed how many occurrences the suppressions silenced
 * @param interrupted the kernels that started and never finished, if the trace is not complete
 * @param forgottenAccesses how many pending accesses through long-freed buffers were dropped to
 *     bound memory, if later buffers occupied their addresses. A {@code reuse-race} with one of
 *     them would have been missed
 */
public record Verdict(
    TraceEvent.@Nullable Header header,
    long events,
    boolean complete,
    List<Finding> findings,
    long suppressed,
    List<Call> interrupted,
    long forgottenAccesses) {

  /** Copies the lists. */
  public Verdict {
    findings = List.copyOf(findings);
    interrupted = List.copyOf(interrupted);
  }

  /** How many findings have this severity. */
  public int count(Severity severity) {
    int count = 0;
    for (Finding finding : findings) {
      count += finding.severity() == severity ? 1 : 0;
    }
    return count;
  }
}
