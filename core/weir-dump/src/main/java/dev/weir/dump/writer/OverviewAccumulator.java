package dev.weir.dump.writer;

import dev.weir.dump.format.Overview;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.NormScaling;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Computes a floating-point tensor's {@link Overview}. Most blocks need only their sum of squares,
 * which is several times faster to compute than all the statistics.
 */
final class OverviewAccumulator {
  private final DataType type;
  private final long length;
  private final ElementBlock block;
  private double norm;

  /** Takes the blocks that are complex, not finite, or of extreme size. */
  private @Nullable Summarizer unusualBlocks;

  OverviewAccumulator(DataType type, long length) {
    this.type = type;
    this.length = length;
    block = new ElementBlock(type, length);
  }

  /** Adds whole elements. */
  void add(MemorySegment piece) {
    long stride = (long) ElementBlock.CAPACITY * type.bytes();
    for (long at = 0; at < piece.byteSize(); at += stride) {
      block.load(piece.asSlice(at, Math.min(stride, piece.byteSize() - at)));
      double squares = sumOfSquares(block.reals(), block.length);
      boolean allZero = squares == 0 && type != DataType.FLOAT64;
      if (block.realOnly && (allZero || NormScaling.isSafe(squares))) {
        norm = Math.hypot(norm, Math.sqrt(squares));
      } else {
        unusualBlocks = unusualBlocks == null ? new Summarizer(type, length, null) : unusualBlocks;
        unusualBlocks.add(block);
      }
    }
  }

  Overview overview() {
    if (unusualBlocks == null) {
      return new Overview(norm, Summary.NonFinite.NONE);
    }
    Summary rest = unusualBlocks.summary();
    return new Overview(
        Math.hypot(norm, Objects.requireNonNull(rest.norm())),
        Objects.requireNonNull(rest.nonFinite()));
  }

  /** Two sums, so that an addition need not wait for the one before it. */
  private static double sumOfSquares(double[] values, int count) {
    double even = count % 2 == 0 ? 0 : values[count - 1] * values[count - 1];
    double odd = 0;
    for (int i = 1; i < count; i += 2) {
      even += values[i - 1] * values[i - 1];
      odd += values[i] * values[i];
    }
    return even + odd;
  }
}
