package dev.weir.run;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.finding.SourcePair;
import dev.weir.sanitizer.numerics.NonFiniteWording;
import dev.weir.trace.Severity;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/**
 * Tells the user about the first few errors while a long program is still running. Any thread may
 * offer a finding, and the thread that watches the run prints them.
 */
final class LiveNotices {
  private record AnnouncedHang(String what, SourcePair lines) {}

  private static final int MAX_ERRORS = 10;

  private final Consumer<String> printer;
  private final BlockingQueue<String> pending = new LinkedBlockingQueue<>(MAX_ERRORS);
  private final Set<SourcePair> seen = ConcurrentHashMap.newKeySet();
  private final Set<AnnouncedHang> hangs = new HashSet<>();
  private int printed;

  LiveNotices(Consumer<String> printer) {
    this.printer = printer;
  }

  /** Queues a notice if this is an error that no process has had yet. */
  void offer(Finding finding) {
    if (finding.severity() == Severity.ERROR
        && !NonFiniteWording.isReceived(finding)
        && seen.size() < MAX_ERRORS
        && seen.add(SourcePair.of(finding))) {
      var _ =
          pending.offer(
              "found %s%s (details when the program ends)"
                  .formatted(finding.kind(), placeAndMessage(finding)));
    }
  }

  /** Prints at once that ranks are stuck, unless the same has been said of the same lines. */
  void printHang(String what, Finding cause, String advice) {
    if (hangs.size() < MAX_ERRORS && hangs.add(new AnnouncedHang(what, SourcePair.of(cause)))) {
      printer.accept("%s%s (%s)".formatted(what, placeAndMessage(cause), advice));
    }
  }

  void printPending() {
    for (; printed < MAX_ERRORS && !pending.isEmpty(); printed++) {
      printer.accept(pending.remove());
    }
  }

  /** Prints any other message at once. */
  void print(String message) {
    printer.accept(message);
  }

  private static String placeAndMessage(Finding finding) {
    List<String> site = finding.call().site();
    return (site.isEmpty() ? "" : " at " + site.getFirst()) + ": " + finding.message();
  }
}
