package dev.weir.report.timeline;

import dev.weir.results.check.CheckedTrace;
import dev.weir.trace.TraceEvent;
import java.lang.ref.SoftReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Collects the {@link TimelineSample}s of a run's traces while they are checked, so that its page
 * need not read them again. That works only for a trace with no findings, since a finding's earlier
 * side has passed by the time it is known.
 *
 * <p>Sampling must never change a verdict. So a sample is held softly, and the JVM discards it
 * before a check runs out of heap. A trace without a sample is read from its file.
 */
public final class LiveSamples {
  /** As many as a page draws. */
  private static final int MAX_TRACES = 16;

  private static final class Sampler {
    final TimelineSample sample = new TimelineSample();
    final TimelineReader reader = sample.newReader();
    @Nullable Long pid;

    void accept(TraceEvent event, long line) {
      if (event instanceof TraceEvent.Header header) {
        pid = header.pid();
      }
      reader.accept(event, line);
    }

    /** A trace that moves to its true rank's folder may take the file that another has left. */
    boolean sawAllOf(CheckedTrace trace) {
      return Objects.equals(pid, trace.pid()) && reader.eventCount() == trace.verdict().events();
    }
  }

  private final Map<Path, SoftReference<Sampler>> samplers = new HashMap<>();

  /**
   * What is to receive each event of the trace that is being stored in a file, with its line. It is
   * null if enough traces are being sampled.
   */
  public synchronized @Nullable ObjLongConsumer<TraceEvent> observerOf(String file) {
    if (samplers.size() >= MAX_TRACES) {
      return null;
    }
    var held = new SoftReference<>(new Sampler());
    samplers.put(keyOf(file), held);
    return (event, line) -> accept(held, event, line);
  }

  /** The sample of a trace whose check has ended, if reading its file would give the same. */
  public synchronized Optional<TimelineSample> of(CheckedTrace trace) {
    if (samplers.isEmpty()
        || !trace.stored()
        || trace.stoppedEarly()
        || !trace.verdict().findings().isEmpty()) {
      return Optional.empty();
    }
    Path file = keyOf(trace.file());
    return Optional.ofNullable(samplers.get(file))
        .map(SoftReference::get)
        .filter(each -> each.sawAllOf(trace) && Files.exists(file))
        .map(each -> each.sample);
  }

  private static void accept(SoftReference<Sampler> held, TraceEvent event, long line) {
    Sampler sampler = held.get();
    try {
      if (sampler != null) {
        sampler.accept(event, line);
      }
    } catch (RuntimeException | OutOfMemoryError _) {
      // The page reads the file instead, and reports the failure if it recurs.
      held.clear();
    }
  }

  private static Path keyOf(String file) {
    return Path.of(file).toAbsolutePath().normalize();
  }
}
