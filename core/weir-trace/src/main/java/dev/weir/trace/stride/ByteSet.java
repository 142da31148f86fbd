package dev.weir.trace.stride;

import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of an access that lie from {@link #first} to {@link #last}. It is immutable, and its
 * size does not depend on the number of runs. Positions are signed, and may be offsets or
 * addresses.
 */
public final class ByteSet {
  private final RunPattern pattern;

  /** How far into the pattern {@link #first} lies. */
  private final long skipped;

  private final long first;
  private final long last;
  private final @Nullable StridedAccess source;

  private ByteSet(
      RunPattern pattern, long skipped, long first, long last, @Nullable StridedAccess source) {
    this.pattern = pattern;
    this.skipped = skipped;
    this.first = first;
    this.last = last;
    this.source = source;
  }

  /** Every byte from {@code first} to {@code last}, of which there is at least one. */
  public static ByteSet range(long first, long last) {
    return new ByteSet(RunPattern.run(last - first + 1), 0, first, last, null);
  }

  /** The bytes of an access by their offsets, or null if it has no gaps and so equals its span. */
  public static @Nullable ByteSet withGaps(StridedAccess access) {
    if (access.counts().isEmpty() || access.span().bytes() == 0) {
      return null;
    }
    RunPattern pattern = RunPattern.of(access);
    return pattern.inner() == null
        ? null
        : new ByteSet(pattern, 0, access.offset(), access.offset() + pattern.extent() - 1, access);
  }

  /** An access that is not empty, with the same bytes in as few dimensions as merging leaves. */
  public static StridedAccess simplify(StridedAccess access) {
    var counts = new ArrayList<Long>();
    var strides = new ArrayList<Long>();
    RunPattern level = RunPattern.of(access);
    for (RunPattern inner = level.inner(); inner != null; inner = level.inner()) {
      counts.add(level.count());
      strides.add(level.stride());
      level = inner;
    }
    return new StridedAccess(
        access.buffer(), access.offset(), level.extent(), counts, strides, access.assumed());
  }

  /** The lowest position that it may have. After {@link #clip}, that can be in a gap. */
  public long first() {
    return first;
  }

  /** The highest position that it may have. */
  public long last() {
    return last;
  }

  /** The access that it was made from, as the trace gave it, or null for a {@link #range}. */
  public @Nullable StridedAccess source() {
    return source;
  }

  /** The same bytes, further on. */
  public ByteSet shift(long distance) {
    return distance == 0
        ? this
        : new ByteSet(pattern, skipped, first + distance, last + distance, source);
  }

  /** Its bytes within a range, which must overlap its own. */
  public ByteSet clip(long from, long to) {
    if (from <= first && last <= to) {
      return this;
    }
    long start = Math.max(first, from);
    return new ByteSet(pattern, skipped + (start - first), start, Math.min(last, to), source);
  }

  /** Whether it has every byte of the other. The test is quick, and may answer no wrongly. */
  public boolean covers(ByteSet other) {
    return first <= other.first
        && other.last <= last
        && (pattern.inner() == null
            || hasSameShape(other.pattern, other.skipped - (other.first - first))
            || pattern.covers(other.pattern, skipped + (other.first - first) - other.skipped));
  }

  /** Whether the two have their runs in the same places, counted from their first positions. */
  public boolean hasSameShape(ByteSet other) {
    return hasSameShape(other.pattern, other.skipped);
  }

  private boolean hasSameShape(RunPattern otherPattern, long otherSkipped) {
    return skipped == otherSkipped && pattern.equals(otherPattern);
  }

  /** A hash that is equal for sets of the {@linkplain #hasSameShape same shape}. */
  public int shapeHash() {
    return 31 * pattern.hashCode() + Long.hashCode(skipped);
  }

  /** The row lengths at which it may look like a column, narrowest first. A range has none. */
  public List<Long> pitches() {
    return pattern.sparsestStridesFirst();
  }

  /** If memory is laid out in rows of {@code pitch} bytes, the column in which its runs start. */
  public long column(long pitch) {
    return Math.floorMod(Math.floorMod(first, pitch) - skipped % pitch, pitch);
  }

  /** How many columns from {@link #column} on hold all its bytes. They may wrap around. */
  public long width(long pitch) {
    return pattern.width(pitch);
  }

  RunPattern pattern() {
    return pattern;
  }

  /** Where its pattern starts, counted from one of its own positions. */
  long originFrom(long position) {
    return -(skipped + (position - first));
  }
}
