package dev.weir.diff.parallel;

import java.util.concurrent.atomic.LongAdder;

/** Counts the elements that are to be read, and those that have been. Thread-safe. */
public final class ReadProgress {
  private final LongAdder expected = new LongAdder();
  private final LongAdder done = new LongAdder();

  /** Creates a counter with no work expected. */
  public ReadProgress() {}

  /**
   * The completed fraction, from 0 to 1. It may decrease, because a tensor that differs is read
   * again.
   */
  public double fraction() {
    long all = expected.sum();
    return all == 0 ? 0 : Math.min(1, (double) done.sum() / (double) all);
  }

  /** Adds to the work that is expected. */
  public void expect(long elements) {
    expected.add(elements);
  }

  /** Adds to the work that is done. */
  public void advance(long elements) {
    done.add(elements);
  }
}
