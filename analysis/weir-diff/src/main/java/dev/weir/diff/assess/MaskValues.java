package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.tensor.data.Summary;

/** Recognises the values that an additive mask uses for minus infinity, which all mean the same. */
final class MaskValues {
  private static final double HALF_MAX = 65504;

  private MaskValues() {}

  /** Zeroes the elements that both runs have masked, and returns whether there were any. */
  static boolean clear(TensorNode node, PairSample sample) {
    if (!mayBeMasked(node)) {
      return false;
    }
    boolean found = false;
    for (int i = 0; i < sample.length(); i++) {
      if (isMaskValue(sample.expected()[i]) && isMaskValue(sample.actual()[i])) {
        sample.expected()[i] = 0;
        sample.actual()[i] = 0;
        found = true;
      }
    }
    return found;
  }

  /** Whether a tensor's statistics are those of finite mask values, which drown out the rest. */
  static boolean dominate(TensorNode node, Summary summary) {
    return mayBeMasked(node) && summary.min() != null && isMaskValue(summary.min().real());
  }

  private static boolean mayBeMasked(TensorNode node) {
    return node.step() != null
        && node.phase == Phase.FORWARD
        && node.length() > 1
        && !node.isIntegral();
  }

  /** Minus infinity, a type's lowest value, or a negative power of ten from -10,000 on. */
  private static boolean isMaskValue(double value) {
    if (!(value < -9900)) {
      return false;
    }
    double power = Math.pow(10, Math.rint(Math.log10(-value)));
    return value < -1e30
        || Math.abs(value / HALF_MAX + 1) < 0.01
        || Math.abs(value / power + 1) < 0.01;
  }
}
