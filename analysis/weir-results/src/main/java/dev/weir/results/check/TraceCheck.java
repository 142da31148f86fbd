package dev.weir.results.check;

import dev.weir.results.FailureMessages;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.collective.ProcessFeed;
import dev.weir.sanitizer.collective.TraceEnding;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.sanitizer.input.EmptyTraceException;
import dev.weir.sanitizer.input.TraceSanitizer;
import dev.weir.trace.RankEvent;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs the sanitizer on one trace, live or stored. Whatever stops it, it keeps the findings so far
 * and the cause, and releases the sanitizer's memory. Only one thread may use it.
 */
public final class TraceCheck {
  /** The least size of a file that gets a second thread to parse it. */
  private static final long READ_AHEAD_BYTES = 1 << 20;

  private final String name;
  private final SuppressionSet suppressions;
  private final @Nullable ProcessFeed feed;
  private final List<Finding> firstOccurrences = new ArrayList<>();
  private @Nullable TraceSanitizer sanitizer;
  private @Nullable ObjLongConsumer<TraceEvent> observer;
  private @Nullable Verdict verdict;
  private @Nullable Throwable failure;
  private TraceEvent.@Nullable Header header;
  private OperatorChecks operators = OperatorChecks.NONE;
  private long acceptedEvents;
  private long collectiveEvents;
  private boolean cut;
  private boolean snapshot;

  /**
   * Starts a check of the trace that messages call {@code name}. Its collectives are not matched;
   * {@link CollectiveCheck#start} is for that.
   */
  public TraceCheck(String name, SuppressionSet suppressions, Consumer<Finding> onFirstOccurrence) {
    this(name, suppressions, onFirstOccurrence, null);
  }

  TraceCheck(
      String name,
      SuppressionSet suppressions,
      Consumer<Finding> onFirstOccurrence,
      @Nullable ProcessFeed feed) {
    this.feed = feed;
    this.name = name;
    this.suppressions = suppressions;
    sanitizer =
        new TraceSanitizer(
            suppressions.rules(), onFirstOccurrence.andThen(firstOccurrences::add), this::observe);
  }

  /** Checks a whole file. */
  public static TraceCheck of(Path file, SuppressionSet suppressions) {
    return new TraceCheck(file.toString(), suppressions, _ -> {}).readFile(file);
  }

  TraceCheck readFile(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      read(in, isWorthReadingAhead(file, Runtime.getRuntime().availableProcessors()));
    } catch (IOException unopened) {
      stop(unopened);
    }
    return this;
  }

  /** Passes on each event with its line, once it is checked, for as long as nothing is found. */
  public void observeUntilFinding(@Nullable ObjLongConsumer<TraceEvent> observer) {
    this.observer = observer;
  }

  /**
   * A pipe has no size, so its events are checked as they arrive. Nor is gzip read ahead: batches
   * are bounded by the file's bytes, each of which may inflate to a thousand.
   */
  static boolean isWorthReadingAhead(Path file, int processors) throws IOException {
    if (Files.size(file) < READ_AHEAD_BYTES || processors == 1) {
      return false;
    }
    try (InputStream in = Files.newInputStream(file)) {
      return (in.read() | in.read() << Byte.SIZE) != GZIPInputStream.GZIP_MAGIC;
    }
  }

  /** Checks a whole trace. The caller closes the stream. */
  public void read(InputStream trace) {
    read(trace, false);
  }

  private void read(InputStream trace, boolean ahead) {
    try {
      if (sanitizer != null) {
        var _ = ahead ? sanitizer.checkReadingAhead(trace, name) : sanitizer.check(trace, name);
      }
    } catch (TraceException | RuntimeException | Error cause) {
      stop(cause);
    }
    finish();
  }

  /** Checks the next event, unless the check has stopped. */
  public void accept(TraceEvent event) {
    try {
      if (sanitizer != null) {
        header = event instanceof TraceEvent.Header first ? first : header;
        sanitizer.accept(event);
        acceptedEvents++;
      }
    } catch (RuntimeException | Error cause) {
      stop(cause);
    }
  }

  /** Ends it early. The first cause is the one that is kept. */
  public void stop(Throwable cause) {
    failure = failure == null ? cause : failure;
    finish();
  }

  /** Ends it, and returns the verdict on all that was checked. */
  public CheckedTrace result(@Nullable Integer fallbackRank) {
    return CheckedTrace.of(name, finish(), fallbackRank)
        .withOperators(operators)
        .withCollectives(TraceCollectives.unmatched(collectiveEvents, snapshot))
        .checkedWith(suppressions)
        .withStoppedEarly(failure != null);
  }

  /** Says that the events are a snapshot of a process that may have gone on, as a dump is. */
  public void markAsSnapshot() {
    snapshot = true;
  }

  /** Whether the trace ends with a {@link CutMarker}. */
  public boolean wasCut() {
    return cut;
  }

  /** Whether the trace had no event but its header. */
  public boolean isEmpty() {
    return failure instanceof EmptyTraceException || (failure == null && acceptedEvents == 1);
  }

  /** Why it was not checked to its end. The message starts with the trace's name. */
  public Optional<String> failure() {
    return Optional.ofNullable(failure)
        .map(FailureMessages::describe)
        .map(cause -> cause.startsWith(name) ? cause : name + ": " + cause);
  }

  private void observe(TraceEvent event, long line) {
    collectiveEvents += event instanceof RankEvent ? 1 : 0;
    cut |= CutMarker.matches(event);
    if (feed != null) {
      feed.accept(event, line);
    }
    if (observer != null && firstOccurrences.isEmpty()) {
      observer.accept(event, line);
    }
  }

  private TraceEnding endingOf(Verdict checked) {
    if (failure != null || cut) {
      return TraceEnding.CUT;
    }
    if (snapshot) {
      return TraceEnding.SNAPSHOT;
    }
    boolean truncated =
        checked.findings().stream().anyMatch(each -> each.kind() == FindingKind.TRUNCATED);
    return checked.complete() && !truncated ? TraceEnding.WHOLE : TraceEnding.KILLED;
  }

  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  private Verdict finish() {
    if (verdict == null) {
      try {
        if (sanitizer != null) {
          verdict = sanitizer.finish();
          operators = sanitizer.operatorChecks();
        }
      } catch (RuntimeException | Error cause) {
        failure = failure == null ? cause : failure;
      }
      sanitizer = null;
    }
    if (verdict == null) {
      long events =
          Math.max(
              acceptedEvents,
              firstOccurrences.isEmpty() ? 0 : firstOccurrences.getLast().call().line());
      verdict = new Verdict(header, events, false, firstOccurrences, 0, List.of(), 0);
    }
    if (feed != null) {
      feed.end(endingOf(verdict));
    }
    return verdict;
  }
}
