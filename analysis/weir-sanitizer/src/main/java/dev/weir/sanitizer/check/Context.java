package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Fixes;
import dev.weir.sanitizer.finding.Sighting;
import dev.weir.sanitizer.handle.Cursor;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.order.Order;
import dev.weir.sanitizer.order.Timeline;
import java.util.List;

/** What the checks of one trace share. */
record Context(
    Budget budget,
    Cursor cursor,
    Timeline timeline,
    Order order,
    Lifetimes lifetimes,
    Suppressions suppressions,
    Findings findings,
    Fixes fixes) {
  static Context of(Budget budget, Suppressions suppressions, Findings findings) {
    var cursor = new Cursor();
    var timeline = new Timeline(budget.longSearch());
    return new Context(
        budget,
        cursor,
        timeline,
        new Order(timeline),
        new Lifetimes(cursor, findings),
        suppressions,
        findings,
        new Fixes());
  }

  /** Warns, at the current event, that a bound may have hidden a fault; once for each topic. */
  void warnUnchecked(String topic, String message) {
    long line = cursor.line();
    var call = new Call("check", line, line, null, null, List.of());
    findings.add(
        new Sighting(FindingKind.NOT_MODELLED, call, () -> message).warningIf(true).about(topic));
  }
}
