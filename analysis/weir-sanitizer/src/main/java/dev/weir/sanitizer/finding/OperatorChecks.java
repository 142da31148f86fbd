package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent;
import java.util.Map;
import java.util.Optional;

/**
 * What a trace says of its operators' values, beyond the findings themselves.
 *
 * @param evidence by the {@link Finding#call} that it belongs to
 * @param checked how many operators the producer measured for each check
 * @param events how many of the trace's events were about values, and not about streams or memory
 */
public record OperatorChecks(
    Map<Call, Evidence> evidence,
    Map<TraceEvent.Checked.Kind, Long> checked,
    PrecisionCoverage precision,
    long events) {
  /** For a trace that has no measurements. */
  public static final OperatorChecks NONE =
      new OperatorChecks(Map.of(), Map.of(), PrecisionCoverage.NONE, 0);

  /** Copies the maps. */
  public OperatorChecks {
    evidence = Map.copyOf(evidence);
    checked = Map.copyOf(checked);
  }

  /**
   * The operator that a finding is about.
   *
   * @param measured other figures behind the finding, by name
   */
  public record Evidence(OperatorCall call, Map<String, Double> measured) {
    /** Copies the map. */
    public Evidence {
      measured = Map.copyOf(measured);
    }
  }

  /** The evidence of a finding, if it is about an operator's values. */
  public Optional<Evidence> of(Finding finding) {
    return Optional.ofNullable(evidence.get(finding.call()));
  }
}
