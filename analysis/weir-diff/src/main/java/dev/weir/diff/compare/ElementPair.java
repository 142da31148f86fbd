package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Scalar;

/** One element of two tensors, by its place in row-major order. */
record ElementPair(long place, Scalar expected, Scalar actual) {
  static ElementPair of(ElementBlock expected, ElementBlock actual, long start, int i) {
    return new ElementPair(start + i, expected.value(i), actual.value(i));
  }
}
