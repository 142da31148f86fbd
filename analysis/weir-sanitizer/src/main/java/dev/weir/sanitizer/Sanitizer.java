package dev.weir.sanitizer;

import dev.weir.sanitizer.check.StreamChecks;
import dev.weir.sanitizer.input.TraceSanitizer;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import java.io.InputStream;
import java.util.function.Consumer;

/**
 * Finds races and lifetime errors in one process's trace, by the happens-before rules of {@code
 * docs/reference/formats/trace.md}. The first error is always found, on its exact line, and every
 * finding is true by those rules.
 *
 * {@snippet :
 * var tracer = new Tracer();
 * var sanitizer = new Sanitizer();
 * try (var _ = tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);
 *     var device = Device.open("cpu", tracer)) {
 *   runModel(device);
 * }
 * sanitizer.finish().findings().forEach(System.out::println);
 * }
 *
 * <p>It must see the trace from its start. Only one thread may use it at a time, which a tracer
 * ensures.
 */
public final class Sanitizer implements Consumer<TraceEvent> {
  /** The most streams that may be alive at once in a trace. */
  public static final int MAX_LIVE_STREAMS = StreamChecks.MAX_LIVE_STREAMS;

  private final TraceSanitizer sanitizer;

  /** Creates a sanitizer that suppresses nothing. */
  public Sanitizer() {
    this(Suppressions.NONE, _ -> {});
  }

  /** Creates a sanitizer that passes each finding to {@code onFirstSight} when it first occurs. */
  public Sanitizer(Suppressions suppressions, Consumer<Finding> onFirstSight) {
    sanitizer = new TraceSanitizer(suppressions, onFirstSight, (_, _) -> {});
  }

  /**
   * Checks the next event.
   *
   * @throws LimitException if the event exceeds a limit. Later events are then ignored, and {@link
   *     #finish} throws too, so that a tracer which only logs the failure cannot lead to a clean
   *     verdict
   */
  @Override
  public void accept(TraceEvent event) {
    sanitizer.accept(event);
  }

  /**
   * Checks a whole trace as it arrives, and returns the verdict. The caller closes the stream.
   *
   * @param name what error messages call the trace
   * @throws TraceException if the trace is unreadable, holds no event, or exceeds a limit. {@link
   *     #finish} then returns the verdict on what came before
   */
  public Verdict check(InputStream trace, String name) throws TraceException {
    return sanitizer.check(trace, name);
  }

  /** Ends the trace and returns the verdict. Later calls return the same verdict. */
  public Verdict finish() {
    return sanitizer.finish();
  }
}
