package dev.weir.diff.judge;

import dev.weir.tensor.data.Block;
import dev.weir.tensor.data.Value;

/** One element of two tensors, by its place in row-major order. */
record Spot(long place, Value expected, Value actual) {
  static Spot of(Block expected, Block actual, long start, int i) {
    return new Spot(start + i, expected.value(i), actual.value(i));
  }
}
