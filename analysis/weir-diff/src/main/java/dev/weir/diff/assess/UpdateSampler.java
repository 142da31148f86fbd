package dev.weir.diff.assess;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads a parameter, its gradient and its optimizer's state at the same elements. */
record UpdateSampler(ErrorMeter meter) {
  /** In place of a window's start, the sample that is spread over the tensor. */
  static final long SPREAD = -1;

  /** The gradients that the optimizers saw, or null if they cannot be set side by side. */
  @Nullable PairSample appliedGradients(Parameter expected, Parameter actual, long start)
      throws IOException {
    TensorNode one = expected.applied == null ? expected.gradient : expected.applied;
    TensorNode other = actual.applied == null ? actual.gradient : actual.applied;
    if (one == null || other == null) {
      return null;
    }
    if (!(one.entry(Side.EXPECTED).content()
            instanceof TensorEntry.Elements(StoredTensor first, _, _))
        || !(other.entry(Side.ACTUAL).content()
            instanceof TensorEntry.Elements(StoredTensor second, _, _))
        || one.isTable()
        || !first.shape().equals(second.shape())
        || first.length() <= start
        || one.difference.inferences().contains(Inference.TRANSPOSED)
            != other.difference.inferences().contains(Inference.TRANSPOSED)) {
      return null;
    }
    return meter.unscale(
        start == SPREAD ? PairSample.of(first, second) : PairSample.window(first, second, start),
        one,
        other);
  }

  PairSample sample(TensorNode node, long start) throws IOException {
    return start == SPREAD ? meter.sample(node) : meter.window(node, start);
  }
}
