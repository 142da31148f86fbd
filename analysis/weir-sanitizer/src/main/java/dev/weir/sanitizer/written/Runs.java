package dev.weir.sanitizer.written;

import dev.weir.trace.Access;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Evenly spaced runs of bytes, in one dimension. There is at least one run, it is not empty, and
 * there are gaps between the runs. So a plain range has a count of 1.
 */
record Runs(long start, long run, long count, long stride) {
  /** What {@link #next} returns past the last run. */
  static final long NONE = Long.MAX_VALUE;

  /** An access of several dimensions is split into at most this many one-dimensional parts. */
  static final int MAX_PARTS = 1_024;

  private record Dimension(long count, long stride) {}

  static Runs range(long start, long end) {
    return new Runs(start, end - start, 1, end - start);
  }

  private static Runs of(long start, long run, long count, long stride) {
    return count == 1 || stride <= run
        ? range(start, start + (count - 1) * stride + run)
        : new Runs(start, run, count, stride);
  }

  /** The range from an access's first byte to its last in a buffer, or null if that is empty. */
  static @Nullable Runs spanOf(StridedAccess access, long bufferBytes) {
    Access span = access.span();
    long room = bufferBytes - span.offset();
    long bytes = span.bytes() == Access.TO_END ? room : Math.min(span.bytes(), room);
    return bytes <= 0 ? null : range(span.offset(), span.offset() + bytes);
  }

  /** The parts of an access that is not empty, or null if it has too many. */
  static @Nullable List<Runs> partsOf(StridedAccess access) {
    StridedAccess simple = ByteSet.simplify(access);
    long run = simple.run();
    var dimensions = new ArrayList<Dimension>();
    for (int k = 0; k < simple.counts().size(); k++) {
      dimensions.add(new Dimension(simple.counts().get(k), simple.strides().get(k)));
    }
    dimensions.sort(Comparator.comparingLong(Dimension::count));
    Dimension longest = dimensions.isEmpty() ? new Dimension(1, run) : dimensions.removeLast();
    var parts = new ArrayList<>(List.of(of(access.offset(), run, longest.count, longest.stride)));
    for (Dimension dimension : dimensions) {
      int size = parts.size();
      if (dimension.count > MAX_PARTS / size) {
        return null;
      }
      for (int i = size; i < size * dimension.count; i++) {
        Runs previous = parts.get(i - size);
        parts.add(of(previous.start + dimension.stride, run, longest.count, longest.stride));
      }
    }
    return parts;
  }

  long end() {
    return start + (count - 1) * stride + run;
  }

  /** Its first byte at or after a position, or {@link #NONE}. */
  long next(long position) {
    if (position <= start) {
      return start;
    }
    if (position >= end()) {
      return NONE;
    }
    long phase = (position - start) % stride;
    return phase < run ? position : position + (stride - phase);
  }

  boolean contains(long position) {
    return next(position) == position;
  }

  /** The end of the run that contains a position. */
  long endOfRun(long position) {
    return position - (position - start) % stride + run;
  }

  /**
   * How far these runs hold every byte of {@code other}, from a position that both contain. Runs of
   * one stride repeat together, so the answer for one of them holds for the rest.
   */
  long coversUntil(Runs other, long position) {
    long endOfRun = endOfRun(position);
    long endOfOther = other.endOfRun(position);
    boolean nested = endOfRun - run <= endOfOther - other.run && endOfOther <= endOfRun;
    return nested && stride == other.stride ? end() : endOfRun;
  }

  /**
   * The union, if the two are neighbouring columns of the same rows, or if this holds the other.
   */
  @Nullable Runs unionWith(Runs other) {
    if (stride != other.stride) {
      return null;
    }
    if (contains(other.start) && coversUntil(other, other.start) >= other.end()) {
      return this;
    }
    Runs left = start <= other.start ? this : other;
    Runs right = start <= other.start ? other : this;
    long distance = right.start - left.start;
    return count == other.count && distance <= left.run
        ? of(left.start, Math.max(left.run, distance + right.run), count, stride)
        : null;
  }
}
