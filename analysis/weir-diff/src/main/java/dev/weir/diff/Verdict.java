package dev.weir.diff;

import java.util.Locale;

/** How a tensor, or a whole run, compares with the expected one. */
public enum Verdict {
  /** The values are equal. */
  IDENTICAL,
  /** The values are not all equal, but are within the tolerance. */
  CLOSE,
  /** A value is beyond the tolerance, or the shapes or the keys differ. */
  DIFFERENT,
  /** A tensor is only on the expected side. */
  MISSING,
  /** A tensor is only on the actual side. */
  EXTRA,
  /**
   * Nothing that was compared differs, but something that could hold tensors was not compared, and
   * is not known to be the same on both sides.
   */
  INCONCLUSIVE;

  /** Whether this is {@link #IDENTICAL} or {@link #CLOSE}. */
  public boolean agrees() {
    return this == IDENTICAL || this == CLOSE;
  }

  /** Its name in reports, such as {@code close}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
