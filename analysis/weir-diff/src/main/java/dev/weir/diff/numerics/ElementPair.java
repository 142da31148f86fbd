package dev.weir.diff.numerics;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Scalar;

/** The expected and actual values at one row-major index. */
record ElementPair(long flatIndex, Scalar expected, Scalar actual) {
  static ElementPair of(ElementBlock expected, ElementBlock actual, long start, int i) {
    return new ElementPair(start + i, expected.value(i), actual.value(i));
  }
}
