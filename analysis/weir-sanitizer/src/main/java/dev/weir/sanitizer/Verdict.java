package dev.weir.sanitizer;

import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the sanitizer made of one trace.
 *
 * @param header the trace's first event, where that says who produced it
 * @param complete the trace reached its {@code exit}
 * @param findings in the order of their lines
 * @param suppressed how many sightings the suppressions silenced
 * @param interrupted kernels that started and never finished, in a trace that is not complete
 * @param forgottenAccesses pending accesses through long-freed buffers that were dropped to bound
 *     memory, if later buffers lay among them; a {@code reuse-race} with one would have been missed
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
