package dev.weir.trace;

import java.util.List;

/**
 * An access to evenly spaced runs of bytes, such as some columns of a matrix. There is a run at
 * {@code offset + i[0] * strides[0] + i[1] * strides[1] + ...} for each {@code i[k]} from 0 up to
 * {@code counts[k]}. Runs may overlap or adjoin. With no dimensions, it is a plain range.
 *
 * <p>The first two columns of a matrix of 100 by 64 floats are:
 *
 * {@snippet :
 * new StridedAccess("x", 0, 8, List.of(100L), List.of(256L), false)
 * }
 *
 * <p>An event holds such accesses in an {@link AccessList}.
 *
 * @param run the length of each run in bytes. A plain range may have {@link Access#TO_END}
 * @param counts the number of steps in each dimension, outermost first
 * @param strides the length of a step in each dimension, in bytes
 * @param assumed whether the producer had to guess the bytes or the access mode
 */
public record StridedAccess(
    String buffer, long offset, long run, List<Long> counts, List<Long> strides, boolean assumed) {
  private static final int MAX_DIMENSIONS = 64;

  /**
   * Copies the lists.
   *
   * @throws IllegalArgumentException if a number is negative, if the lists differ in length or have
   *     more than 64 elements, or if the last run ends beyond 2^63-1
   */
  public StridedAccess {
    counts = List.copyOf(counts);
    strides = List.copyOf(strides);
    if (counts.size() != strides.size()) {
      throw invalid(
          buffer,
          "has %s `counts` and %s `strides`; give one of each for each dimension"
              .formatted(counts.size(), strides.size()));
    }
    if (counts.size() > MAX_DIMENSIONS) {
      throw invalid(
          buffer,
          "has %s dimensions, past the limit of %s; leave out those whose count is 1"
              .formatted(counts.size(), MAX_DIMENSIONS));
    }
    boolean negative = offset < 0 || run < (counts.isEmpty() ? Access.TO_END : 0);
    for (int k = 0; k < counts.size(); k++) {
      negative |= counts.get(k) < 0 || strides.get(k) < 0;
    }
    if (negative) {
      throw invalid(
          buffer,
          "has offset %s, run %s, counts %s and strides %s; none may be negative"
              .formatted(offset, run, counts, strides));
    }
    try {
      var _ = counts.isEmpty() ? 0 : Math.addExact(offset, span(run, counts, strides));
    } catch (ArithmeticException _) {
      throw invalid(buffer, "ends beyond byte 2^63-1; check its `counts` and `strides`");
    }
  }

  /** A plain range, as an access with no dimensions. */
  public static StridedAccess of(Access range) {
    return new StridedAccess(
        range.buffer(), range.offset(), range.bytes(), List.of(), List.of(), range.assumed());
  }

  /**
   * The range from its first byte to its last, with the gaps. It is empty if there is no run, or if
   * the runs are empty.
   */
  public Access span() {
    return new Access(buffer, offset, span(run, counts, strides), assumed);
  }

  private static long span(long run, List<Long> counts, List<Long> strides) {
    if (run == 0 || counts.contains(0L)) {
      return 0;
    }
    long bytes = run;
    for (int k = 0; k < counts.size(); k++) {
      bytes = Math.addExact(bytes, Math.multiplyExact(counts.get(k) - 1, strides.get(k)));
    }
    return bytes;
  }

  private static IllegalArgumentException invalid(String buffer, String problem) {
    return new IllegalArgumentException("an access to " + buffer + " " + problem);
  }
}
