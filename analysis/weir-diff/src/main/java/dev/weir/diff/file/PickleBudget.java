package dev.weir.diff.file;

import java.util.Locale;

/**
 * Bounds the work of walking one pickle. A pickle may refer to one part many times over, and so
 * stand for far more than it holds; the bounds therefore grow with its size.
 */
final class PickleBudget {
  static final int MAX_DEPTH = 200;

  private static final long BASE_TENSORS = 10_000;
  private static final long MAX_TENSORS = 1_000_000;
  private static final long BASE_VISITS = 2_000_000;
  private static final long VISITS_PER_BYTE = 50;
  private static final long MAX_VISITS = 50_000_000;

  /** Building or hashing so much text counts as one visit. */
  private static final int CHARS_PER_VISIT = 16;

  private final long bytes;
  private final long mostTensors;
  private final long mostVisits;
  private long tensors;
  private long visits;

  PickleBudget(long bytes) {
    this.bytes = bytes;
    mostTensors = Math.min(MAX_TENSORS, BASE_TENSORS + bytes);
    mostVisits = Math.min(MAX_VISITS, BASE_VISITS + VISITS_PER_BYTE * Math.min(bytes, MAX_VISITS));
  }

  /** How many tensors, and other things that could hold some, have been counted. */
  long tensors() {
    return tensors;
  }

  void countTensor() {
    if (++tensors > mostTensors) {
      throw exceeded(mostTensors, "tensors");
    }
  }

  void countVisit(int depth) {
    if (depth > MAX_DEPTH) {
      throw new IllegalArgumentException("its pickle is past the limit of a depth of " + MAX_DEPTH);
    }
    spend(1);
  }

  void countText(String text) {
    spend(text.length() / CHARS_PER_VISIT);
  }

  private void spend(long count) {
    visits += count;
    if (visits > mostVisits) {
      throw exceeded(mostVisits, "objects");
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
