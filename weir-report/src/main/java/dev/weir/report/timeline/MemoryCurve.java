package dev.weir.report.timeline;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The live bytes of one space along a trace, in a bounded number of samples that keep every peak.
 */
public final class MemoryCurve {
  private static final int MOST_SAMPLES = 800;

  /**
   * A stretch of changes.
   *
   * @param line where its highest lies
   * @param time the same in nanoseconds, or {@link dev.weir.trace.Origin#NO_TIME}
   * @param last what is live at its end
   */
  public record Sample(long line, long time, long highest, long last) {
    Sample and(Sample next) {
      return next.highest > highest ? next : new Sample(line, time, highest, next.last);
    }
  }

  private final List<Sample> samples = new ArrayList<>();
  private long changesPerSample = 1;
  private long changes;
  private long peak = -1;
  private @Nullable Step peakStep;

  void add(long bytes, Step step) {
    var sample = new Sample(step.line(), step.event().origin().timeNanos(), bytes, bytes);
    if (changes++ % changesPerSample != 0) {
      samples.add(samples.removeLast().and(sample));
    } else {
      if (samples.size() == MOST_SAMPLES) {
        halve();
      }
      samples.add(sample);
    }
    if (bytes > peak) {
      peak = bytes;
      peakStep = step;
    }
  }

  /** In the trace's order; never empty. */
  public List<Sample> samples() {
    return samples;
  }

  /** The most that was ever live. */
  public long peak() {
    return peak;
  }

  /** The allocation that first reached it. */
  public Step peakStep() {
    return Objects.requireNonNull(peakStep);
  }

  private void halve() {
    for (int i = 0; i < MOST_SAMPLES / 2; i++) {
      samples.set(i, samples.get(2 * i).and(samples.get(2 * i + 1)));
    }
    samples.subList(MOST_SAMPLES / 2, MOST_SAMPLES).clear();
    changesPerSample *= 2;
  }
}
