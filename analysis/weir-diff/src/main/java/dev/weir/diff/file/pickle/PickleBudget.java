package dev.weir.diff.file.pickle;

import java.util.Locale;

/**
 * Limits the work of traversing one pickle. A pickle may refer to one object many times, and so
 * expand to far more than its size. The limits therefore grow with the size. Exceeding one throws
 * {@link IllegalArgumentException}.
 */
public final class PickleBudget {
  static final int MAX_DEPTH = 200;

  private static final long BASE_TENSORS = 10_000;
  private static final long MAX_TENSORS = 1_000_000;
  private static final long BASE_VISITS = 2_000_000;
  private static final long VISITS_PER_BYTE = 50;
  private static final long MAX_VISITS = 50_000_000;

  /** Building or hashing this much text counts as one visit. */
  private static final int CHARS_PER_VISIT = 16;

  private final long bytes;
  private final long maxTensors;
  private final long maxVisits;
  private long tensors;
  private long visits;

  /** Creates the budget for a pickle of the given size. */
  public PickleBudget(long bytes) {
    this.bytes = bytes;
    maxTensors = Math.min(MAX_TENSORS, BASE_TENSORS + bytes);
    maxVisits = Math.min(MAX_VISITS, BASE_VISITS + VISITS_PER_BYTE * Math.min(bytes, MAX_VISITS));
  }

  /** The number of tensors, and of other values that could hold tensors, counted so far. */
  public long tensors() {
    return tensors;
  }

  /** Counts a tensor, or another value that could hold one. */
  public void countTensor() {
    if (++tensors > maxTensors) {
      throw exceeded(maxTensors, "tensors");
    }
  }

  /** Counts a visit to a value at the given nesting depth. */
  public void countVisit(int depth) {
    if (depth > MAX_DEPTH) {
      throw new IllegalArgumentException("its pickle is past the limit of a depth of " + MAX_DEPTH);
    }
    spend(1);
  }

  /** Counts the work of building or hashing a string. */
  public void countText(String text) {
    spend(text.length() / CHARS_PER_VISIT);
  }

  private void spend(long count) {
    visits += count;
    if (visits > maxVisits) {
      throw exceeded(maxVisits, "objects");
    }
  }

  private IllegalArgumentException exceeded(long most, String what) {
    return new IllegalArgumentException(
        String.format(
            Locale.ROOT,
            "its pickle stands for more than %,d %s, which is the limit for one of %,d bytes;"
                + " a part that is shared counts each time that it is used",
            most,
            what,
            bytes));
  }
}
