package dev.weir.trace;

/**
 * A range of a buffer that a command or the host reads or writes.
 *
 * @param bytes the range's length, or {@link #TO_END}
 * @param assumed whether the producer had to guess the range or the access mode. A finding that
 *     depends on a guess is only a warning
 */
public record Access(String buffer, long offset, long bytes, boolean assumed) {
  /** The length of a range that runs to the end of its buffer. */
  public static final long TO_END = -1;

  /** Rejects a negative offset or length. */
  public Access {
    if (offset < 0 || bytes < TO_END) {
      throw new IllegalArgumentException(
          "an access to %s has offset %s and length %s; neither may be negative"
              .formatted(buffer, offset, bytes));
    }
  }

  /** The whole of a buffer. */
  public static Access of(String buffer) {
    return new Access(buffer, 0, TO_END, false);
  }

  /** A range of a buffer. */
  public static Access of(String buffer, long offset, long bytes) {
    return new Access(buffer, offset, bytes, false);
  }
}
