package dev.weir.sanitizer.check;

import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Fixes;
import dev.weir.sanitizer.handle.Cursor;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.order.Order;
import dev.weir.sanitizer.order.Timeline;

/** What the checks of one trace share. */
record Context(
    Budget budget,
    Cursor cursor,
    Timeline timeline,
    Order order,
    Lifetimes lifetimes,
    Findings findings,
    Fixes fixes) {
  static Context of(Budget budget, Findings findings) {
    var cursor = new Cursor();
    var timeline = new Timeline(budget.longSearch());
    return new Context(
        budget,
        cursor,
        timeline,
        new Order(timeline),
        new Lifetimes(cursor, findings),
        findings,
        new Fixes());
  }
}
