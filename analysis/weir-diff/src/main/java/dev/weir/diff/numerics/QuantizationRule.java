package dev.weir.diff.numerics;

import static dev.weir.diff.message.DiffMessages.number;

import dev.weir.base.text.Units;
import dev.weir.diff.numerics.QuantizationErrors.Excess;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.tensor.data.Quantization;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether quantization explains a pair's errors: each element's, and their pattern as a
 * whole. {@code docs/guides/comparing-models.md} states the rule.
 */
final class QuantizationRule {
  /** A fault is certain if an error is this many times its bound, or this many exceed theirs. */
  private static final double CERTAIN_RATIO = 1.5;

  private static final long CERTAIN_COUNT = 8;

  /** An importance matrix may give up one group, or this share of the elements. */
  private static final double MAX_UNIMPORTANT_SHARE = 0.01;

  private static final int GROUP_LENGTH = 32;

  private static final String UNIMPORTANT =
      "; the file records an importance matrix, which can make a quantizer give up such values";

  /** A search for scales misrounds in more blocks than this. */
  private static final long MIN_SEARCHED_BLOCKS = 2;

  private static final String UNRECORDED =
      "; an importance matrix could explain that, but the file records none";

  /** Clipping may touch this share of the elements, and cause this relative error. */
  private static final double MAX_CLIPPED_SHARE = 0.05;

  private static final double MAX_CLIPPING_ERROR = 0.1;

  /**
   * A calibrated range trades clipping for rounding, so clipping costs at most this many times
   * more.
   */
  private static final double MAX_CLIPPING_RATIO = 5;

  /** The share of elements that a fit may leave misrounded. */
  private static final double MAX_MISROUNDED_SHARE = 0.12;

  /** The share that a fit may leave more than a step off, beyond what chance adds. */
  private static final double MAX_GIVEN_UP_SHARE = 0.03;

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
    return new QuantizationCheck(
        pair.name(),
        pair.isAlike(),
        roundingError(),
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
    List<Objection> all =
        Stream.of(toElements(), toSteps(), toClipping(), toPattern(), toSearch())
            .filter(Objects::nonNull)
            .toList();
    return all.isEmpty()
        ? null
        : all.stream().filter(Objection::certain).findFirst().orElse(all.getFirst());
  }

  /** The relative error if every element were half a step off. */
  private double roundingError() {
    double bound = Math.sqrt(errors.boundSquares / (double) Math.max(1, errors.boundCount));
    return rms == 0 ? 0 : Math.min(1, bound / rms);
  }

  private @Nullable Objection toElements() {
    Excess excess = errors.unexplained;
    if (excess.count == 0) {
      return null;
    }
    boolean weighted = pair.fitted().stream().anyMatch(Quantization.Fitted::weighted);
    double few = weighted ? Math.max(GROUP_LENGTH, MAX_UNIMPORTANT_SHARE * length) : 0;
    return excess.count <= few && errors.unimportant == excess.count
        ? new Objection(describe(excess) + UNIMPORTANT, false, excess)
        : tooFar(excess);
  }

  private @Nullable Objection toSteps() {
    String coarse = errors.scales.objection();
    return coarse == null ? null : new Objection(coarse, true, errors.unexplained);
  }

  /** Older files do not record their importance matrix, which makes some quantizers search. */
  private @Nullable Objection toSearch() {
    Excess excess = errors.unsearched;
    if (excess.count == 0) {
      return null;
    }
    boolean mayHaveSearched =
        pair.fitted().stream().anyMatch(Quantization.Fitted::refitted)
            && (errors.misroundedBlocks > MIN_SEARCHED_BLOCKS
                || excess.error <= CERTAIN_RATIO * excess.allowed);
    return mayHaveSearched
        ? new Objection(describe(excess) + UNRECORDED, false, excess)
        : tooFar(excess);
  }

  private Objection tooFar(Excess excess) {
    return new Objection(
        describe(excess),
        excess.error > CERTAIN_RATIO * excess.allowed || excess.count >= CERTAIN_COUNT,
        excess);
  }

  private String describe(Excess excess) {
    return "%s of %s %s further off than quantizing to %s explains: by up to %s, where it explains %s%s"
        .formatted(
            grouped(excess.count),
            Units.groupedCount(length, "element"),
            excess.count == 1 ? "is" : "are",
            pair.name(),
            number(excess.error),
            number(excess.allowed),
            excess.remark);
  }

  private @Nullable Objection toClipping() {
    // An outlier that a fit gave up has equals elsewhere in the tensor, which were kept.
    if (errors.largestWeighted > 0 && errors.clipped.error > errors.largestWeighted) {
      return new Objection(
          "an element is off by %s, which is more than the largest of the %s values%s"
              .formatted(number(errors.clipped.error), pair.name(), UNIMPORTANT),
          false,
          errors.clipped);
    }
    long count = errors.clipped.count;
    double error = Math.sqrt(errors.clippedSquares / (double) length) / rms;
    double maxError =
        pair.fitted().isEmpty()
            ? Math.min(MAX_CLIPPING_ERROR, MAX_CLIPPING_RATIO * roundingError())
            : MAX_CLIPPING_ERROR;
    if (count == 0 || (count <= Math.max(1, MAX_CLIPPED_SHARE * length) && error <= maxError)) {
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
    if (pair.fitted().isEmpty()) {
      return null;
    }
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
    Excess givenUp = errors.givenUp;
    if (givenUp.count > MAX_GIVEN_UP_SHARE * length + Math.sqrt((double) length)) {
      return new Objection(
          "%s%% of its elements are more than a step off%s"
              .formatted(number(100.0 * givenUp.count / length, 3), noise),
          true,
          givenUp);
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
