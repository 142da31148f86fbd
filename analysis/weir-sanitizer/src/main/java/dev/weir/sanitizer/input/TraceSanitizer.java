package dev.weir.sanitizer.input;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.LimitException;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.check.CompactionLimits;
import dev.weir.sanitizer.check.EventChecker;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.InputStream;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link dev.weir.sanitizer.Sanitizer}, which documents its methods. Weir's
 * own modules use it directly, to see each event and its line without reading a trace twice.
 */
public final class TraceSanitizer implements Consumer<TraceEvent> {
  private final ObjLongConsumer<TraceEvent> observer;
  private final EventChecker checker;
  private long line;
  private @Nullable Throwable failure;
  private @Nullable Verdict verdict;

  /** Creates a sanitizer that passes each event, once it is checked, to {@code observer}. */
  public TraceSanitizer(
      Suppressions suppressions,
      Consumer<Finding> onFirstSight,
      ObjLongConsumer<TraceEvent> observer) {
    this.observer = observer;
    checker = new EventChecker(suppressions, onFirstSight, CompactionLimits.STANDARD);
  }

  @Override
  public void accept(TraceEvent event) {
    requireUnfinished();
    if (failure == null) {
      try {
        checker.check(event, ++line);
        observer.accept(event, line);
      } catch (RuntimeException | Error stop) {
        failure = stop;
        throw stop;
      }
    }
  }

  /** Checks a whole trace as it arrives, and returns the verdict. */
  public Verdict check(InputStream trace, String name) throws TraceException {
    return check(new EventSource.Direct(new TraceReader(trace, name)), name);
  }

  /** The same for an uncompressed trace that is all there, which a second thread parses. */
  public Verdict checkReadingAhead(InputStream file, String name) throws TraceException {
    try (var events = ReadAhead.start(file, name)) {
      return check(events, name);
    }
  }

  private Verdict check(EventSource reader, String name) throws TraceException {
    requireUnfinished();
    try {
      for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
        checker.check(event, reader.line());
        observer.accept(event, reader.line());
      }
    } catch (LimitException limit) {
      throw new TraceException(name, reader.line(), String.valueOf(limit.getMessage()));
    }
    if (!checker.hasEventsBeyondHeader()) {
      String cut =
          reader.isTruncated()
              ? "line " + Math.max(1, reader.line()) + ": is cut short, and the trace "
              : "";
      throw new EmptyTraceException(name, cut + "holds no event, so there is nothing to check");
    }
    if (reader.isTruncated()) {
      checker.truncated(reader.line());
    }
    return finish();
  }

  /** The operators that its findings are about, and how many the producer measured. */
  public OperatorChecks operatorChecks() {
    return checker.operatorChecks();
  }

  private void requireUnfinished() {
    if (verdict != null) {
      throw new IllegalStateException(
          "this sanitizer has finished; make a new one for a new trace");
    }
  }

  /**
   * Removes the findings of a test that has ended, and returns them. The trace goes on. The test
   * must have expected nothing, and it throws as {@link #finish} does.
   */
  public List<Finding> takeTest(String name) {
    requireNoFailure();
    return checker.takeTest(name);
  }

  /** {@link Verdict#forgottenAccesses} so far. */
  public long forgottenAccesses() {
    return checker.forgottenAccesses();
  }

  private void requireNoFailure() {
    if (failure instanceof LimitException limit) {
      throw limit;
    }
    if (failure != null) {
      throw new IllegalStateException("checking stopped at event " + line, failure);
    }
  }

  /** Ends the trace and returns the verdict. Later calls return the same verdict. */
  public Verdict finish() {
    requireNoFailure();
    if (verdict == null) {
      verdict = checker.finish();
    }
    return verdict;
  }
}
