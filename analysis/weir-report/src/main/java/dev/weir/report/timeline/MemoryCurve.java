package dev.weir.report.timeline;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The live bytes of one space along a trace, in a bounded number of samples that keep every peak.
 */
public final class MemoryCurve {
  private static final int MAX_SAMPLES = 800;

  /**
   * The changes within one narrow stretch of the axis.
   *
   * @param at where the first of them lies
   * @param last what is live after them
   */
  public record MemorySample(long at, long highest, long last) {}

  /** Stretches are equally wide, and double whenever the axis outgrows them. */
  private static final class SampleSeries {
    List<MemorySample> samples = new ArrayList<>();
    long peakAt;
    private double width = 1;

    void add(long place, long bytes) {
      // Threads read the clock before they write their events, so times may be a little out of
      // order.
      long at = samples.isEmpty() ? place : Math.max(place, samples.getLast().at);
      while (!samples.isEmpty() && stretchOf(at) >= MAX_SAMPLES) {
        width *= 2;
        List<MemorySample> finer = samples;
        samples = new ArrayList<>();
        finer.forEach(this::merge);
      }
      merge(new MemorySample(at, bytes, bytes));
    }

    private void merge(MemorySample next) {
      if (samples.isEmpty() || stretchOf(samples.getLast().at) != stretchOf(next.at)) {
        samples.add(next);
      } else {
        MemorySample last = samples.getLast();
        samples.set(
            samples.size() - 1,
            new MemorySample(last.at, Math.max(last.highest, next.highest), next.last));
      }
    }

    private long stretchOf(long at) {
      return (long) (((double) at - (double) samples.getFirst().at) / width);
    }
  }

  private final SampleSeries byLine = new SampleSeries();
  private final SampleSeries byTime = new SampleSeries();
  private boolean timed = true;
  private long peak = -1;
  private @Nullable TimelineEvent peakEvent;

  void add(long bytes, TimelineEvent item) {
    long time = item.traceEvent().origin().timeNanos();
    timed &= time != Origin.NO_TIME;
    byLine.add(item.line(), bytes);
    if (timed) {
      byTime.add(time, bytes);
    }
    if (bytes > peak) {
      peak = bytes;
      peakEvent = item;
      byLine.peakAt = item.line();
      byTime.peakAt = timed ? Math.max(time, byTime.samples.getLast().at) : 0;
    }
  }

  /** Whether its axis is in nanoseconds, and not in lines of the trace. */
  public boolean isTimed() {
    return timed && byTime.samples.size() > 1;
  }

  /** In order; never empty. */
  public List<MemorySample> samples() {
    return (isTimed() ? byTime : byLine).samples;
  }

  /** The most that was ever live. */
  public long peak() {
    return peak;
  }

  /** Where on the axis that was first reached. */
  public long peakAt() {
    return (isTimed() ? byTime : byLine).peakAt;
  }

  /** The allocation that reached it. */
  public TimelineEvent peakEvent() {
    return Objects.requireNonNull(peakEvent);
  }
}
