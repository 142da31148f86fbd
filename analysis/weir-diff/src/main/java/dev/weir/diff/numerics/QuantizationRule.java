package dev.weir.diff.numerics;

import static dev.weir.diff.message.DiffMessages.number;

import dev.weir.base.text.Units;
import dev.weir.diff.numerics.QuantizationErrors.Excess;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.tensor.data.Quantization;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether quantization explains a pair's errors: each element's, and their pattern as a
 * whole. {@code docs/guides/comparing-models.md} states the rule.
 */
final class QuantizationRule {
  /** A fault is certain if an error is this many times its bound, or this many exceed theirs. */
  private static final double CERTAIN_RATIO = 1.5;

  private static final long CERTAIN_COUNT = 8;

  /** An extreme importance matrix can leave a smaller share of the elements beyond their bounds. */
  private static final double CERTAIN_WEIGHTED_SHARE = 0.01;

  /** Clipping may touch this share of the elements, and cause this relative error. */
  private static final double MAX_CLIPPED_SHARE = 0.05;

  private static final double MAX_CLIPPING_ERROR = 0.1;

  /** The share of elements that a fit may leave misrounded. */
  private static final double MAX_MISROUNDED_SHARE = 0.12;

  /** The share that may be misrounded in one direction, by how the codes were chosen. */
  private static final double NEAREST_BIAS = 0.003;

  private static final double REFITTED_BIAS = 0.015;
  private static final double WEIGHTED_BIAS = 0.06;

  /** A fit that misrounds at all does so in far more than this share of the blocks. */
  private static final double ISOLATED_SHARE = 0.005;

  /** A fit misrounds by little, so that a smaller share than this is far off. */
  private static final double MIN_FAR_SHARE = 0.3;

  /** The elements of a group err together, so this many count as one for the statistics. */
  private static final int CORRELATED = 8;

  /** Why quantization does not explain a pair, and the elements that show it. */
  record Objection(String reason, boolean certain, Excess elements) {}

  private final QuantizedPair pair;
  private final QuantizationErrors errors;
  private final long length;
  private final double rms;

  QuantizationRule(QuantizedPair pair, QuantizationErrors errors, double rms) {
    this.pair = pair;
    this.errors = errors;
    length = pair.expected().length();
    this.rms = rms;
  }

  /** The result for reports. */
  QuantizationCheck check(@Nullable Objection objection) {
    double bound = Math.sqrt(errors.boundSquares / (double) Math.max(1, errors.boundCount));
    return new QuantizationCheck(
        pair.name(),
        pair.isAlike(),
        rms == 0 ? 0 : Math.min(1, bound / rms),
        errors.clipped.count,
        objection == null ? null : objection.reason,
        objection != null && objection.certain);
  }

  /** Null if quantization explains the errors. */
  @Nullable Objection objection() {
    if (errors.unexplained.error == Double.POSITIVE_INFINITY) {
      return new Objection(
          "only one side has a NaN or an infinity in it, which a damaged scale can cause",
          true,
          errors.unexplained);
    }
    if (pair.isAlike() && pair.unscaled()) {
      return new Objection(
          "both sides are %s, and their codes differ".formatted(pair.name()),
          true,
          errors.unexplained);
    }
    if (errors.unexplained.count > 0) {
      return tooFar(errors.unexplained);
    }
    String coarse = errors.scales.objection();
    if (coarse != null) {
      return new Objection(coarse, true, errors.unexplained);
    }
    Objection clipping = toClipping();
    return clipping != null || pair.fitted().isEmpty() ? clipping : toPattern();
  }

  private Objection tooFar(Excess excess) {
    boolean weighted = pair.fitted().stream().anyMatch(Quantization.Fitted::weighted);
    double certainCount = Math.max(CERTAIN_COUNT, weighted ? CERTAIN_WEIGHTED_SHARE * length : 0);
    return new Objection(
        "%s of %s %s further off than quantizing to %s explains: by up to %s, where it explains %s%s"
            .formatted(
                grouped(excess.count),
                Units.groupedCount(length, "element"),
                excess.count == 1 ? "is" : "are",
                pair.name(),
                number(excess.error),
                number(excess.allowed),
                excess.remark),
        excess.error > CERTAIN_RATIO * excess.allowed || excess.count >= certainCount,
        excess);
  }

  private @Nullable Objection toClipping() {
    // An outlier that a fit gave up has equals elsewhere in the tensor, which were kept.
    if (errors.largestWeighted > 0 && errors.clipped.error > errors.largestWeighted) {
      return new Objection(
          "an element is off by %s, which is more than the largest of the %s values"
              .formatted(number(errors.clipped.error), pair.name()),
          errors.clipped.error > CERTAIN_RATIO * errors.largestWeighted,
          errors.clipped);
    }
    long count = errors.clipped.count;
    double error = Math.sqrt(errors.clippedSquares / (double) length) / rms;
    if (count == 0
        || (count <= Math.max(1, MAX_CLIPPED_SHARE * length) && error <= MAX_CLIPPING_ERROR)) {
      return null;
    }
    return new Objection(
        "the range of %s clips %s of %s, for a relative error of %s, which is too much to pass"
            .formatted(
                pair.name(), grouped(count), Units.groupedCount(length, "element"), number(error)),
        false,
        errors.clipped);
  }

  private @Nullable Objection toPattern() {
    Excess misrounded = errors.misrounded;
    double chance = 4 * Math.sqrt((double) CORRELATED * misrounded.count);
    double biasShare = pair.fitted().stream().mapToDouble(QuantizationRule::biasOf).max().orElse(0);
    double maxBias = Math.max(biasShare * length + chance, misrounded.count / 2.0);
    String noise = ", which is not the noise of quantizing to " + pair.name();
    if (Math.abs(errors.netOutward) > maxBias) {
      return new Objection(
          "the actual values are %s throughout, as with a wrong scale%s"
              .formatted(errors.netOutward > 0 ? "too large" : "too small", noise),
          true,
          misrounded);
    }
    if (Math.abs(errors.netUpward) > maxBias) {
      return new Objection(
          "the actual values are %s throughout, as with a wrong scale or offset%s"
              .formatted(errors.netUpward > 0 ? "too high" : "too low", noise),
          true,
          misrounded);
    }
    if (misrounded.count > MAX_MISROUNDED_SHARE * length + chance) {
      return new Objection(
          "%s%% of its elements are more than half a step off, as after further training%s"
              .formatted(number(100.0 * misrounded.count / length, 2), noise),
          misrounded.count > 2 * MAX_MISROUNDED_SHARE * length,
          misrounded);
    }
    // If nearly every block has the nearest codes, the quantizer chose those for the rest too.
    boolean isolated =
        errors.misroundedBlocks <= ISOLATED_SHARE * length / pair.fittedBlockLength()
            && biasShare < WEIGHTED_BIAS;
    return isolated && errors.farMisrounded.count > MIN_FAR_SHARE * misrounded.count
        ? tooFar(errors.farMisrounded)
        : null;
  }

  private static double biasOf(Quantization.Fitted quantization) {
    if (!quantization.refitted()) {
      return NEAREST_BIAS;
    }
    return quantization.weighted() ? WEIGHTED_BIAS : REFITTED_BIAS;
  }

  private static String grouped(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }
}
