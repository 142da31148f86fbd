package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import java.util.List;

/** What the checks of one trace share. */
record CheckState(
    CompactionLimits budget,
    CurrentEvent cursor,
    EpochTable timeline,
    HappensBefore order,
    Lifetimes lifetimes,
    Suppressions suppressions,
    Findings findings,
    FixSuggestions fixes) {
  static CheckState of(CompactionLimits budget, Suppressions suppressions, Findings findings) {
    var cursor = new CurrentEvent();
    var timeline = new EpochTable(budget.longSearch());
    return new CheckState(
        budget,
        cursor,
        timeline,
        new HappensBefore(timeline),
        new Lifetimes(cursor, findings),
        suppressions,
        findings,
        new FixSuggestions());
  }

  /** Warns, at the current event, that a bound may have hidden a fault; once for each topic. */
  void warnUnchecked(String topic, String message) {
    long line = cursor.line();
    var call = new Call("check", line, line, null, null, List.of());
    findings.add(
        new Occurrence(FindingKind.NOT_MODELLED, call, () -> message).warningIf(true).about(topic));
  }
}
