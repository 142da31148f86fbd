package dev.weir.diff.align;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A forward pass in which one run computes a whole sequence, and the other only its new positions.
 *
 * @param length the number of positions in the sequence
 * @param fresh how many of them the run with the KV cache computes
 * @param axis the sequence's axis in the model's input
 * @param batch the product of the sizes of the axes before that one
 */
record CacheWindow(boolean actualIsCached, long length, long fresh, int axis, long batch) {
  /** The window that the shapes of a pair suggest, or null unless they differ in just one axis. */
  static @Nullable CacheWindow of(Link link) {
    List<Long> expected = link.expected().numeric().shape();
    List<Long> actual = link.actual().numeric().shape();
    CacheWindow found = null;
    long batch = 1;
    for (int axis = 0; axis < expected.size() && expected.size() == actual.size(); axis++) {
      long one = expected.get(axis);
      long other = actual.get(axis);
      if (one != other) {
        if (found != null || Math.min(one, other) == 0) {
          return null;
        }
        found =
            new CacheWindow(other < one, Math.max(one, other), Math.min(one, other), axis, batch);
      }
      batch *= one;
    }
    return found;
  }

  /** The number of positions that the cache holds. */
  long cached() {
    return length - fresh;
  }

  /** The pass before this one, if it filled the cache by computing every position. */
  CacheWindow prefill() {
    return new CacheWindow(actualIsCached, cached(), cached(), axis, batch);
  }

  TensorEntry cachedSide(Link link) {
    return actualIsCached ? link.actual() : link.expected();
  }

  TensorEntry uncachedSide(Link link) {
    return actualIsCached ? link.expected() : link.actual();
  }

  /** Narrows a pair of unequal shapes to the positions that both have; null if that cannot be. */
  @Nullable Link narrow(Link link) {
    TensorEntry expected = link.expected();
    TensorEntry actual = link.actual();
    List<Long> shape = expected.numeric().shape();
    List<Long> otherShape = actual.numeric().shape();
    if (shape.size() != otherShape.size()) {
      return null;
    }
    // The rows of a flattened batch may have been sorted, as they are for the experts of a mixture.
    boolean rowsMayBeSorted =
        axis > 0 && shape.size() > 1 && !shape.getFirst().equals(otherShape.getFirst());
    Link split =
        hasMergedBatch(link) ? link.withViews(splitBatch(expected), splitBatch(actual)) : link;
    return narrowViews(split.with(Inference.LAST_POSITIONS).tentativeIf(rowsMayBeSorted));
  }

  private @Nullable Link narrowViews(Link link) {
    TensorEntry expected = link.expectedView();
    TensorEntry actual = link.actualView();
    for (int i = 0; i < expected.numeric().shape().size(); i++) {
      long one = expected.numeric().shape().get(i);
      long other = actual.numeric().shape().get(i);
      if (one != other && !areSequenceLengths(Math.max(one, other), Math.min(one, other), i)) {
        return null;
      }
      expected = one > other ? TensorViews.last(expected, i, other) : expected;
      actual = other > one ? TensorViews.last(actual, i, one) : actual;
      if (expected == null || actual == null) {
        return null;
      }
    }
    return link.withViews(expected, actual);
  }

  /**
   * Whether the cache accounts for a pair's shapes even if it cannot be narrowed: the rows that an
   * expert gets, or a mask that is as long as a preallocated cache. A wrong width it does not.
   */
  boolean explains(Link link) {
    List<Long> whole = uncachedSide(link).numeric().shape();
    List<Long> part = cachedSide(link).numeric().shape();
    if (whole.size() != part.size()) {
      return whole.contains(length);
    }
    for (int i = 0; i < whole.size(); i++) {
      boolean fewerRows = i == 0 && whole.size() <= 2 && cached() > 0 && part.get(i) < whole.get(i);
      if (!whole.get(i).equals(part.get(i))
          && whole.get(i) != length
          && whole.get(i) != batch * length
          && !fewerRows) {
        return false;
      }
    }
    return true;
  }

  /** Either run may keep only the last position, as for the logits. */
  private boolean areSequenceLengths(long larger, long smaller, int at) {
    boolean sequenceFirst = axis == 0 && at == 0 && larger * fresh == smaller * length;
    return (larger == length && smaller == fresh)
        || (smaller == 1 && (larger == length || larger == fresh))
        || sequenceFirst;
  }

  private boolean hasMergedBatch(Link link) {
    return batch > 1
        && uncachedSide(link).numeric().shape().getFirst() == batch * length
        && cachedSide(link).numeric().shape().getFirst() == batch * fresh;
  }

  private TensorEntry splitBatch(TensorEntry entry) {
    var shape = new ArrayList<>(entry.numeric().shape());
    shape.set(0, shape.getFirst() / batch);
    shape.addFirst(batch);
    return TensorViews.reshaped(entry, shape);
  }
}
