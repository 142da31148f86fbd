package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.InternalCommands;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import java.util.List;

/** The state that the checks of one trace share. */
record CheckState(
    CompactionLimits limits,
    CurrentEvent currentEvent,
    EpochTable epochTable,
    HappensBefore happensBefore,
    Lifetimes lifetimes,
    Findings findings,
    InternalCommands internalCommands,
    FixSuggestions fixes,
    ReachedCallbacks callbacks) {
  static CheckState of(CompactionLimits limits, Findings findings) {
    var currentEvent = new CurrentEvent();
    var epochTable = new EpochTable(limits.longSearchSteps());
    var internalCommands = new InternalCommands();
    var fixes = new FixSuggestions(internalCommands);
    return new CheckState(
        limits,
        currentEvent,
        epochTable,
        new HappensBefore(epochTable),
        new Lifetimes(currentEvent, findings),
        findings,
        internalCommands,
        fixes,
        new ReachedCallbacks(epochTable, fixes));
  }

  /**
   * Warns, at the current event, that one of the sanitizer's limits may have hidden a fault. Each
   * topic gives one finding.
   */
  void warnUnchecked(String topic, String message) {
    long line = currentEvent.line();
    var call = new Call("check", line, line, null, null, List.of());
    findings.add(
        new Occurrence(FindingKind.NOT_MODELLED, call, () -> message)
            .warningIf(true)
            .withTopic(topic));
  }
}
