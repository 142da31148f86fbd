package dev.weir.diff.numerics;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;

/**
 * Reads two tensors of the same shape together, in parallel chunks. Their length alone determines
 * the chunks, which are merged in order, so no result depends on the number of threads.
 */
record PairedScan(
    StoredTensor expected, StoredTensor actual, OrderedExecutor executor, ReadProgress progress) {
  private static final long MIN_CHUNK = 1 << 22;
  private static final long MAX_CHUNKS = 256;

  /**
   * Progress is reported in batches of this many elements, because the threads share the counter.
   */
  private static final long PROGRESS_INTERVAL = 1 << 18;

  /** Accumulates a result over the blocks of one chunk. */
  interface Accumulator<S> {
    /** Opens whatever else it reads for a chunk. The scan closes that. */
    default Closeable open(long from, long to) throws IOException {
      return () -> {};
    }

    /** Adds two corresponding blocks that start at a row-major index. */
    void add(ElementBlock expected, ElementBlock actual, long start) throws IOException;

    /** Called after the chunk's last block. */
    default void finish() {}

    /** Merges in the result of the next chunk. */
    void merge(S next);
  }

  <S extends Accumulator<S>> S run(Supplier<S> newAccumulator) throws IOException {
    long length = expected.length();
    long chunkLength =
        expected.isSeekable() && actual.isSeekable()
            ? Math.ceilDiv(Math.max(1, length), MIN_CHUNK * MAX_CHUNKS) * MIN_CHUNK
            : Math.max(1, length);
    List<S> chunks =
        executor.map(
            (int) Math.max(1, Math.ceilDiv(length, chunkLength)),
            chunk ->
                scanChunk(
                    newAccumulator.get(),
                    chunk * chunkLength,
                    Math.min(length, (chunk + 1) * chunkLength)));
    chunks.subList(1, chunks.size()).forEach(chunks.getFirst()::merge);
    return chunks.getFirst();
  }

  private <S extends Accumulator<S>> S scanChunk(S accumulator, long from, long to)
      throws IOException {
    try (var one = new TensorReader(expected, from, to);
        var other = new TensorReader(actual, from, to);
        var _ = accumulator.open(from, to)) {
      for (long start = from; one.advance() && other.advance(); start += one.block.length) {
        accumulator.add(one.block, other.block, start);
        if ((start - from) % PROGRESS_INTERVAL == 0) {
          progress.advance(Math.min(PROGRESS_INTERVAL, to - start));
        }
      }
    }
    accumulator.finish();
    return accumulator;
  }
}
