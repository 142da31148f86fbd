package dev.weir.diff.compare;

import java.util.concurrent.atomic.LongAdder;

/** How many elements are to be read, and how many have been. Any thread may use it. */
public final class ReadProgress {
  private final LongAdder expected = new LongAdder();
  private final LongAdder done = new LongAdder();

  /** Makes one that expects nothing. */
  public ReadProgress() {}

  /** From 0 to 1. It may fall, since a tensor that differs is read again. */
  public double share() {
    long all = expected.sum();
    return all == 0 ? 0 : Math.min(1, (double) done.sum() / (double) all);
  }

  void expect(long elements) {
    expected.add(elements);
  }

  void advance(long elements) {
    done.add(elements);
  }
}
