package dev.weir.sanitizer.memory;

import dev.weir.trace.stride.ByteSet;
import org.jspecify.annotations.Nullable;

/**
 * Adjacent columns of memory that is laid out in rows of {@code pitch} bytes. The spans of a
 * matrix's columns all overlap, so an interval tree cannot tell them apart, but their bands can.
 *
 * @param first from 0 up to the pitch
 * @param last at or beyond the pitch if the band continues in the next row
 */
record ColumnBand(long pitch, long first, long last) {
  /** Positions of up to three rows must fit a long. */
  private static final long MAX_PITCH = Long.MAX_VALUE / 4;

  /** The columns that hold some bytes, or null if they may be in any column. */
  static @Nullable ColumnBand of(ByteSet bytes, long pitch) {
    if (pitch == 0 || pitch > MAX_PITCH || bytes.width(pitch) >= pitch) {
      return null;
    }
    long first = bytes.column(pitch);
    return new ColumnBand(pitch, first, first + bytes.width(pitch) - 1);
  }

  /** The columns of an access, or null if another access may have some of them. */
  static @Nullable ColumnBand apartFrom(ByteSet access, ByteSet other, long pitch) {
    ColumnBand own = of(access, pitch);
    ColumnBand others = of(other, pitch);
    return own == null || others == null || own.overlaps(others) ? null : own;
  }

  /** A band that holds both. They have the same pitch. */
  ColumnBand union(ColumnBand other) {
    return new ColumnBand(pitch, Math.min(first, other.first), Math.max(last, other.last));
  }

  boolean overlaps(ColumnBand other) {
    return (first <= other.last && other.first <= last)
        || first + pitch <= other.last
        || other.first + pitch <= last;
  }
}
