package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.trace.TraceEvent;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Passes each measurement to the check that judges it, and counts what was measured. */
public final class MeasurementChecks {
  private final Findings findings;

  /** One test's values explain nothing in another's, so each test has checks of its own. */
  private final Map<TraceEvent.CurrentTest, NonFiniteChecks> nonFinite = new LinkedHashMap<>();

  private final PrecisionChecks precision;
  private final Map<TraceEvent.Checked.Kind, Long> checked =
      new EnumMap<>(TraceEvent.Checked.Kind.class);
  private long events;

  /** Reports to {@code findings}. */
  public MeasurementChecks(Findings findings) {
    this.findings = findings;
    precision = new PrecisionChecks(findings);
  }

  /** Checks the event at a line. */
  public void check(TraceEvent.Measurement event, long line) {
    events++;
    switch (event) {
      case TraceEvent.NonFinite value ->
          nonFinite
              .computeIfAbsent(findings.currentTest(), _ -> new NonFiniteChecks(findings))
              .check(value, line);
      case TraceEvent.Recomputed call ->
          count(TraceEvent.Checked.Kind.PRECISION, precision.check(call, line) ? 1 : 0);
      case TraceEvent.NotRecomputed call -> precision.decline(call);
      case TraceEvent.Checked more -> count(more.kind(), more.count());
    }
  }

  private void count(TraceEvent.Checked.Kind kind, long more) {
    checked.merge(kind, more, (a, b) -> a + Math.min(b, Long.MAX_VALUE - a));
  }

  /** Reports what could be judged only at the end of the trace. */
  public void finish() {
    List.copyOf(nonFinite.keySet()).forEach(this::finishTest);
  }

  /** Reports what could be judged only at the end of a test. */
  public void finishTest(TraceEvent.CurrentTest test) {
    NonFiniteChecks checks = nonFinite.remove(test);
    if (checks != null) {
      TraceEvent.CurrentTest current = findings.currentTest();
      findings.enterTest(test);
      checks.finish();
      findings.enterTest(current);
    }
  }

  /** What has been measured so far. */
  public OperatorChecks summary() {
    return new OperatorChecks(findings.evidence(), checked, precision.coverage(), events);
  }
}
