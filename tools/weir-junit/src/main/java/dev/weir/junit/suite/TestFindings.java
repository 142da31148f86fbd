package dev.weir.junit.suite;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.input.TraceSanitizer;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Checks the trace that all tests share, and hands out the verdict on each. For any thread. */
final class TestFindings {
  /** What the trace has of one test, besides findings. */
  private static final class Counts {
    long events;
    long forgottenAccesses;
  }

  private final TraceSanitizer sanitizer =
      new TraceSanitizer(Suppressions.NONE, _ -> {}, (_, _) -> {});
  private final Map<String, Counts> byTest = new HashMap<>();
  private @Nullable String test;
  private long attributedForgottenAccesses;

  TestFindings() {
    // The header makes the sanitizer write its fixes in Java.
    sanitizer.accept(
        new TraceEvent.Header(
            TraceEvent.VERSION, TraceProducer.JAVA.source(), null, null, Origin.NONE));
  }

  synchronized void accept(TraceEvent event) {
    if (event instanceof TraceEvent.CurrentTest next) {
      attributeForgottenAccesses();
      test = next.name();
      // A test must show what it expects, so here that is not suppressed.
      sanitizer.accept(new TraceEvent.CurrentTest(test, List.of(), Origin.NONE));
      return;
    }
    if (event instanceof TraceEvent.Report report && report.kind() == Fault.LEAK) {
      return; // The test has reported this itself.
    }
    if (test != null) {
      byTest.computeIfAbsent(test, _ -> new Counts()).events++;
    }
    sanitizer.accept(event);
  }

  /**
   * The verdict on what these tests have done since it was last taken.
   *
   * @throws RuntimeException if the sanitizer has stopped, as it does at one of its limits
   */
  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  synchronized Verdict take(Collection<String> tests) {
    attributeForgottenAccesses();
    var findings = new ArrayList<Finding>();
    var total = new Counts();
    for (String name : tests) {
      Counts counts = byTest.remove(name);
      if (counts != null) {
        findings.addAll(sanitizer.takeTest(name));
        total.events += counts.events;
        total.forgottenAccesses += counts.forgottenAccesses;
      }
    }
    return new Verdict(null, total.events, true, findings, 0, List.of(), total.forgottenAccesses);
  }

  private void attributeForgottenAccesses() {
    long forgotten = sanitizer.forgottenAccesses();
    Counts counts = byTest.get(test);
    if (counts != null) {
      counts.forgottenAccesses += forgotten - attributedForgottenAccesses;
    }
    attributedForgottenAccesses = forgotten;
  }
}
