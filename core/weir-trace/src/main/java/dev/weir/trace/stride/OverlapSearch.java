package dev.weir.trace.stride;

/**
 * Finds the first bytes that two {@link ByteSet}s share. One instance is reused for every search.
 *
 * <p>The search splits the pattern with the larger stride into its blocks, and recurses. Two facts
 * keep it from visiting every block. Both patterns repeat after the least common multiple of their
 * strides, so the first shared byte lies within one such period. And Euclid's algorithm gives the
 * next block that reaches into one of the other pattern's. Views of one array therefore take a few
 * steps for each dimension. The general problem is NP-complete, so a search has a limit.
 */
public final class OverlapSearch {
  /** The answer of a search. */
  public enum Result {
    DISJOINT,
    OVERLAP,
    /** It ran out of steps. */
    UNKNOWN
  }

  private static final long NEVER = Long.MAX_VALUE;

  // Positions count from the start of the range that the two sets have in common.
  private long start;
  private long end;
  private long sharedFirst;
  private long sharedLast;
  private long steps;
  private long maxSteps;

  /** Compares two sets in about {@code limit} steps at most. */
  public Result search(ByteSet one, ByteSet other, long limit) {
    steps = 0;
    start = Math.max(one.first(), other.first());
    long last = Math.min(one.last(), other.last());
    if (start > last) {
      return Result.DISJOINT;
    }
    end = last - start;
    sharedFirst = NEVER;
    maxSteps = limit;
    search(one.pattern(), one.originFrom(start), other.pattern(), other.originFrom(start), 0, end);
    if (sharedFirst != NEVER) {
      return Result.OVERLAP;
    }
    return steps > maxSteps ? Result.UNKNOWN : Result.DISJOINT;
  }

  /** After an overlap, the first position of a range of bytes that both sets have. */
  public long sharedFirst() {
    return start + sharedFirst;
  }

  /** The last position of that range. */
  public long sharedLast() {
    return start + sharedLast;
  }

  /** How many steps the last search took. */
  public long steps() {
    return steps;
  }

  /** Looks from {@code min} to {@code max} for an earlier shared byte than any that is known. */
  private void search(RunPattern a, long atA, RunPattern b, long atB, long min, long max) {
    if (a.stride() < b.stride()) {
      search(b, atB, a, atA, min, max);
      return;
    }
    steps++;
    long from = Math.max(min, Math.max(atA, atB));
    long lastOfBoth = Math.min(atA + (a.extent() - 1), atB + (b.extent() - 1));
    long to = Math.min(Math.min(max, sharedFirst - 1), lastOfBoth);
    if (from > to) {
      return;
    }
    RunPattern block = a.inner();
    if (block == null) {
      sharedFirst = from;
      sharedLast = Math.min(end, lastOfBoth);
      return;
    }
    if (b.inner() != null) {
      long lead = Math.max(irregularBytes(a, from - atA), irregularBytes(b, from - atB));
      long periodInStrides = a.stride() / gcd(a.stride(), b.stride());
      if (periodInStrides <= (to - from - lead) / b.stride()) {
        to = from + lead + periodInStrides * b.stride() - 1;
      }
    }
    long lastIndex = Math.min(a.count() - 1, (to - atA) / a.stride());
    long index = Math.max(0, Math.ceilDiv(from - atA - (block.extent() - 1), a.stride()));
    while (index <= lastIndex && steps <= maxSteps) {
      long at = atA + index * a.stride();
      long misses = missesBeforeMeeting(block.extent(), a.stride(), b, at - atB);
      if (at >= sharedFirst || misses > lastIndex - index) {
        return;
      }
      search(block, at + misses * a.stride(), b, atB, from, to);
      index += misses + 1;
    }
  }

  /** Where blocks interleave, a pattern starts to repeat only near the end of its first block. */
  private static long irregularBytes(RunPattern pattern, long position) {
    RunPattern block = pattern.inner();
    return block == null || block.extent() <= pattern.stride()
        ? 0
        : Math.max(0, block.extent() - pattern.stride() - position);
  }

  /**
   * How many blocks of this extent and stride, from the one at {@code position} in {@code other},
   * fall wholly between its blocks.
   */
  private long missesBeforeMeeting(long extent, long stride, RunPattern other, long position) {
    RunPattern block = other.inner();
    if (block == null) {
      return 0;
    }
    long pitch = other.stride();
    long phase = Math.floorMod(position, pitch);
    long gap = pitch - phase;
    return phase < block.extent() || gap < extent
        ? 0
        : firstMultipleIn(stride % pitch, pitch, gap - extent + 1, gap + block.extent() - 1);
  }

  /**
   * The least {@code k} for which {@code k * step % modulus} is from {@code low} to {@code high},
   * where {@code 0 < low <= high < modulus}. It is {@link #NEVER} if no such product fits a long.
   */
  private long firstMultipleIn(long step, long modulus, long low, long high) {
    steps++;
    if (step == 0) {
      return NEVER;
    }
    if (Math.ceilDiv(low, step) <= high / step) {
      return Math.ceilDiv(low, step);
    }
    // The range lies between two multiples. How many times it must be moved by the modulus to hold
    // one is the same question, about smaller numbers.
    long wraps = firstMultipleIn(modulus % step, step, step - high % step, step - low % step);
    return wraps > (Long.MAX_VALUE - low) / modulus
        ? NEVER
        : Math.ceilDiv(low + wraps * modulus, step);
  }

  private static long gcd(long a, long b) {
    return b == 0 ? a : gcd(b, a % b);
  }
}
