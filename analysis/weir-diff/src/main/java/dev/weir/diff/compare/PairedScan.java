package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;

/**
 * Reads two tensors of one shape side by side. Their length alone decides how they are cut into
 * parts, and the parts are put together in order, so no figure depends on the number of threads.
 */
record PairedScan(
    StoredTensor expected, StoredTensor actual, OrderedExecutor workers, ReadProgress progress) {
  private static final long LEAST_PART = 1 << 22;
  private static final long MOST_PARTS = 256;

  /** How many elements are counted at once, since the threads share the count. */
  private static final long STRIDE = 1 << 18;

  /** Gathers something from each block of one part. */
  interface Scan<S> {
    /** The blocks start at a place in row-major order. */
    void add(ElementBlock expected, ElementBlock actual, long place);

    /** The part has no more. */
    default void finish() {}

    /** Takes in the part that comes next. */
    void merge(S next);
  }

  <S extends Scan<S>> S run(Supplier<S> fresh) throws IOException {
    long length = expected.length();
    long part =
        expected.seeks() && actual.seeks()
            ? Math.ceilDiv(Math.max(1, length), LEAST_PART * MOST_PARTS) * LEAST_PART
            : Math.max(1, length);
    List<S> parts =
        workers.map(
            (int) Math.max(1, Math.ceilDiv(length, part)),
            number -> scan(fresh.get(), number * part, Math.min(length, (number + 1) * part)));
    parts.subList(1, parts.size()).forEach(parts.getFirst()::merge);
    return parts.getFirst();
  }

  private <S extends Scan<S>> S scan(S scan, long from, long to) throws IOException {
    try (var one = new TensorReader(expected, from, to);
        var other = new TensorReader(actual, from, to)) {
      for (long place = from; one.advance() && other.advance(); place += one.block.length) {
        scan.add(one.block, other.block, place);
        if ((place - from) % STRIDE == 0) {
          progress.advance(Math.min(STRIDE, to - place));
        }
      }
    }
    scan.finish();
    return scan;
  }
}
