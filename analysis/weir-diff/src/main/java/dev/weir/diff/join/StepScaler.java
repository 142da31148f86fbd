package dev.weir.diff.join;

import dev.weir.diff.join.JoinedPair.Joined;
import dev.weir.diff.join.JoinedPair.LeftOut;
import dev.weir.diff.join.LossFactors.Counts;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Floats;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings the losses and the output gradients of a step's two runs to one scale.
 *
 * @param lossScaleRatio the actual run's {@code GradScaler} scale, over the expected run's
 */
record StepScaler(Counts expected, Counts actual, double lossScaleRatio) {
  /** A loss has a convention of its own if it fits this well: backward may be given a gradient. */
  private static final double MAX_LOSS_MISFIT = 0.02;

  /** The conventions that a joined gradient shows, or null if it is zero or not finite. */
  @Nullable LossFactors factorsOf(Joined gradient) throws IOException {
    Double one = gradient.expected().summary().norm();
    Double other = gradient.actual().summary().norm();
    double ratio = one == null || other == null ? 0 : other / one / lossScaleRatio;
    return ratio > 0 && Double.isFinite(ratio) ? LossFactors.fit(expected, actual, ratio) : null;
  }

  /** The conventions of the losses, given those of the gradients if they are known. */
  LossFactors factorsOf(Pieces expectedLoss, Pieces actualLoss, @Nullable LossFactors ofGradients)
      throws IOException {
    double ratio = total(actualLoss) / total(expectedLoss) / lossScaleRatio;
    LossFactors own = LossFactors.fit(expected, actual, ratio);
    return ofGradients == null
            || (own.misfit(ratio) < MAX_LOSS_MISFIT && ofGradients.misfit(ratio) > MAX_LOSS_MISFIT)
        ? own
        : ofGradients;
  }

  /** Adds up each run's losses, each of which must be one real number. */
  static JoinedPair joinLosses(Pieces expected, Pieces actual, LossFactors factors)
      throws IOException {
    if (!isWhole(expected) || !isWhole(actual)) {
      return new LeftOut(OmissionReason.SHARDS);
    }
    return new Joined(sum(expected, factors.expected()), sum(actual, factors.actual()), false);
  }

  static boolean isScalar(Pieces loss) {
    return loss.parts().stream()
        .allMatch(
            part ->
                part.isReadable()
                    && TensorBlock.of(part).length() == 1
                    && !part.numeric().type().isComplex());
  }

  private static boolean isWhole(Pieces loss) throws IOException {
    List<PeerJoin> joins = PeerJoin.of(loss);
    return !joins.isEmpty() && joins.getFirst().kind() == PeerJoin.Kind.WHOLE;
  }

  private static TensorBlock sum(Pieces loss, double factor) throws IOException {
    DataType type = loss.first().numeric().type();
    long bits = Floats.bitsOf(type, factor * total(loss));
    byte[] bytes =
        ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder()).putLong(bits).array();
    // The type's bytes are the least significant ones.
    long start = ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? Long.BYTES - type.bytes() : 0;
    var value =
        StoredTensor.inMemory(
            type, List.of(), MemorySegment.ofArray(bytes).asSlice(start, type.bytes()));
    return new TensorBlock(new Elements(value, null), List.of());
  }

  /** The sum of a scalar over the pieces. Its statistics are as good as its element. */
  private static double total(Pieces loss) throws IOException {
    List<PeerJoin> joins = PeerJoin.of(loss);
    double total = 0;
    for (TensorBlock piece : joins.isEmpty() ? List.<TensorBlock>of() : joins.getFirst().blocks()) {
      total += valueOf(piece.summary());
    }
    return total;
  }

  private static double valueOf(Summary summary) {
    Summary.NonFinite nonFinite = summary.nonFinite();
    if (nonFinite != null && nonFinite.all() > 0) {
      // Zero times an infinity is the NaN that it was.
      return (nonFinite.positive() - nonFinite.negative()) * Double.POSITIVE_INFINITY;
    }
    Scalar sum = summary.sum();
    return sum == null ? Double.NaN : sum.real();
  }
}
