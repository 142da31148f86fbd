package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.trace.Severity;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Builds findings across ranks. */
public final class RankFindings {
  private RankFindings() {}

  /** An error that belongs to the trace of {@code side}. */
  public static CollectiveFinding error(
      FindingKind kind,
      String message,
      RankSide side,
      @Nullable RankSide other,
      String fix,
      CollectiveEvidence evidence) {
    Call otherCall = other == null ? null : call(other.call());
    return new CollectiveFinding(
        side.trace(),
        finding(kind, Severity.ERROR, message, call(side.call()), otherCall, fix),
        evidence);
  }

  /** A warning that calls were not matched, so that a fault may have been missed. */
  public static CollectiveFinding notMatched(
      String trace, long line, String message, @Nullable String fix) {
    var call = new Call("match", line, line, null, null, List.of());
    return new CollectiveFinding(
        trace,
        finding(FindingKind.NOT_MODELLED, Severity.WARNING, message, call, null, fix),
        CollectiveEvidence.NONE);
  }

  private static Finding finding(
      FindingKind kind,
      Severity severity,
      String message,
      Call call,
      @Nullable Call other,
      @Nullable String fix) {
    return new Finding(kind, severity, false, message, call, other, null, null, null, fix, 1);
  }

  /** A copy with another severity and count. */
  public static CollectiveFinding with(CollectiveFinding original, Severity severity, long count) {
    Finding first = original.finding();
    return new CollectiveFinding(
        original.trace(),
        new Finding(
            first.kind(),
            severity,
            first.assumed(),
            first.message(),
            first.call(),
            first.other(),
            first.buffer(),
            first.range(),
            first.allocation(),
            first.fix(),
            count),
        original.evidence());
  }

  /** Whether a rule silences a finding. */
  public static boolean isSuppressed(CollectiveFinding found, Suppressions suppressions) {
    Finding finding = found.finding();
    return suppressions.matches(finding.kind(), finding.call(), finding.other(), null);
  }

  static Call call(CollectiveCall call) {
    return new Call(call.name(), call.line(), call.line(), call.name(), null, call.site());
  }
}
