package dev.weir.sanitizer.collective.rank;

import org.jspecify.annotations.Nullable;

/** Finds a queue's pending calls by their place. It is valid until the queue changes. */
public final class QueueIndex {
  private final CallQueue queue;
  private final CallLog log;
  private final long[] numbers;

  /** Indexes a queue. */
  public QueueIndex(CallQueue queue) {
    this.queue = queue;
    log = queue.member().process().log();
    numbers = queue.pending();
  }

  private int countBefore(long seq) {
    int low = 0;
    int high = numbers.length;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (log.seq(numbers[middle]) < seq) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** The call at a place, if it is pending. */
  public @Nullable Participant at(long seq) {
    int index = countBefore(seq);
    return index < numbers.length && log.seq(numbers[index]) == seq
        ? Participant.of(queue, log.get(numbers[index]))
        : null;
  }

  /** The place of the first pending call after a place, or {@link Long#MAX_VALUE}. */
  public long after(long seq) {
    int index = countBefore(seq + 1);
    return index < numbers.length ? log.seq(numbers[index]) : Long.MAX_VALUE;
  }

  /** The place of the last pending call before a place, or 0. */
  public long before(long seq) {
    int index = countBefore(seq);
    return index == 0 ? 0 : log.seq(numbers[index - 1]);
  }
}
