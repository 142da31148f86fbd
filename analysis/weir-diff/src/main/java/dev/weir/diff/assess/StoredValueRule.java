package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.Verdict;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Difference;
import dev.weir.tensor.data.Scalar;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Judges a tensor whose history is not known, such as one in a checkpoint. Its type sets the size
 * of error that round-off explains, and an error that is smaller must also look like round-off.
 * Thread-safe.
 */
final class StoredValueRule {
  /** The roundings that a computed tensor may have been through, in a full and a reduced format. */
  private static final double FULL_ROUNDINGS = 160;

  private static final double REDUCED_ROUNDINGS = 4;

  /** Beyond this, not even float32 work done in TF32 explains an error. */
  private static final double MAX_FULL_ERROR = 2e-3;

  /** The smallest tenth of a tensor's elements must be at least this many to show an update. */
  private static final int MIN_SMALL_ELEMENTS = 16;

  /** How far an element of a converted tensor must be off, in units of its last place. */
  private static final double STRAY_ULPS = 2;

  private final ErrorMeter meter;

  /** By the tensor's index. They depend on no other tensor, so they hold in every graph. */
  private final Map<Integer, Judgement> judgements = new ConcurrentHashMap<>();

  StoredValueRule(ErrorMeter meter) {
    this.meter = meter;
  }

  /** Judges a parameter before any update, which can only have been converted. */
  Judgement judgeInitial(TensorNode node) throws IOException {
    if (meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    double error = meter.profile(node).error();
    RoundingFormat format = node.hasElements() ? formatOf(node, meter.sample(node)) : node.format();
    double limit =
        (format.isReduced() ? 1.5 : 8) * format.unitRoundoff()
            + format.underflowError(meter.profile(node).rms());
    if (!(error <= limit)) {
      return Judgement.unexplained(
          error,
          limit,
          "the runs start from different values: its relative error is %s, and rounding to %s explains up to %s"
              .formatted(figure(error), format, figure(limit)));
    }
    Judgement judged = judge(node);
    return judged.isExplained() ? Judgement.explained(error, limit) : judged;
  }

  /** Whether it is a weight matrix that differs by more than its type. */
  static boolean isChangedMatrix(TensorNode node) {
    return node.isModelState()
        && node.shape().size() > 1
        && node.difference.isPaired()
        && node.difference.verdict() != Verdict.IDENTICAL
        && node.hasOneType();
  }

  /**
   * Judges a tensor of a file. A bias is little more than the sum of its updates, so if training
   * has made the matrices drift apart, only they can show whether round-off did that.
   */
  Judgement judgeInFile(TensorNode node, boolean matricesDrifted) throws IOException {
    Judgement judgement = judge(node);
    if (judgement.isExplained() && isCastWithStrayElement(node)) {
      String reason =
          "it is the other side's values converted to %s, but for elements that no conversion moves so far"
              .formatted(node.format());
      return node.isModelState()
          ? Judgement.unexplained(judgement.error(), judgement.limit(), reason)
          : Judgement.doubtful(judgement.error(), judgement.limit(), reason);
    }
    boolean isBias = node.isModelState() && node.shape().size() <= 1 && !node.isIntegral();
    return matricesDrifted
            && isBias
            && judgement.isUnexplained()
            && Double.isFinite(judgement.error())
        ? Judgement.doubtful(judgement.error(), judgement.limit(), judgement.reason())
        : judgement;
  }

  /** Judges a tensor that may be the result of any computation, or of many updates. */
  Judgement judge(TensorNode node) throws IOException {
    Judgement judgement = judgements.get(node.index);
    if (judgement == null) {
      judgement = judgeValues(node);
      judgements.put(node.index, judgement);
    }
    return judgement;
  }

  private Judgement judgeValues(TensorNode node) throws IOException {
    if (meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    PairSample sample = node.hasElements() ? meter.profiledSample(node) : null;
    ErrorProfile profile = meter.profile(node);
    double error = profile.error();
    if (node.isIntegral()) {
      return Judgement.unexplained(error, 0, "it holds other integers, which no rounding explains");
    }
    if (Double.isInfinite(error)) {
      return Judgement.unexplained(error, 0, "only one side has a NaN or an infinity in it");
    }
    if (node.needsEqualCodes()) {
      return node.difference.verdict().agrees() && !node.hasOneType()
          ? Judgement.explained(error, error)
          : Judgement.unexplained(
              error,
              0,
              node.hasOneType()
                  ? "it holds other 8-bit codes, which no rounding explains"
                  : "it is further off than rounding to a power of two explains");
    }
    RoundingFormat format = sample == null ? node.format() : formatOf(node, sample);
    double unit = format.unitRoundoff();
    double limit =
        (format.isReduced() ? REDUCED_ROUNDINGS : FULL_ROUNDINGS) * unit
            + format.underflowError(meter.profile(node).rms());
    String regularity = sample == null ? null : regularity(node, profile, sample, format);
    if (regularity != null) {
      return Judgement.unexplained(error, limit, regularity);
    }
    if (error <= limit) {
      return sample != null
              && node.isModelState()
              && format.isReduced()
              && isUpdated(sample, format)
          ? Judgement.doubtful(
              error,
              limit,
              "its small elements differ by more than converting them to " + format + " explains")
          : Judgement.explained(error, limit);
    }
    String reason =
        "its relative error is %s, and round-off in %s explains up to %s"
            .formatted(figure(error), format, figure(limit));
    double bulk = sample == null ? error : ErrorShape.trimmedError(sample, 0.1);
    double certain = Math.max(4 * limit, format == RoundingFormat.FLOAT64 ? 1e-5 : MAX_FULL_ERROR);
    // Adam turns round-off into a whole step for a few elements, but leaves none of the rest equal.
    boolean fewSteps = node.isModelState() && bulk > 0 && bulk <= certain;
    return error > certain && !fewSteps
        ? Judgement.unexplained(error, limit, reason)
        : Judgement.doubtful(error, limit, reason);
  }

  /** A few wrong elements hide in the norm of a conversion's error, so the worst one is checked. */
  private boolean isCastWithStrayElement(TensorNode node) throws IOException {
    Difference.ErrorMetrics metrics = node.difference.outcome().metrics();
    RoundingFormat format = node.format();
    if (node.hasOneType()
        || !node.hasElements()
        || !format.isReduced()
        || metrics == null
        || metrics.worst() == null
        || !(metrics.worst().expected() instanceof Scalar.Real(double expected))
        || !(metrics.worst().actual() instanceof Scalar.Real(double actual))) {
      return false;
    }
    double size = Math.max(Math.abs(expected), meter.profile(node).rms());
    if (!(Math.abs(actual - expected) > STRAY_ULPS * format.ulp(size))) {
      return false;
    }
    PairSample sample = meter.sample(node);
    long converted =
        IntStream.range(0, sample.length())
            .filter(
                i ->
                    Math.abs(sample.actual()[i] - sample.expected()[i])
                        <= format.ulp(sample.expected()[i]) / 2)
            .count();
    return converted >= 0.95 * sample.length();
  }

  /** The stored format, or a reduced one if all the values of one side have been rounded to it. */
  private static RoundingFormat formatOf(TensorNode node, PairSample sample) {
    for (RoundingFormat reduced :
        List.of(RoundingFormat.BFLOAT16, RoundingFormat.FLOAT16, RoundingFormat.FLOAT32)) {
      if (reduced.compareTo(node.format()) > 0
          && (isRoundingOf(sample.expected(), sample.actual(), reduced)
              || isRoundingOf(sample.actual(), sample.expected(), reduced))) {
        return reduced;
      }
    }
    return node.format();
  }

  private static boolean isRoundingOf(double[] rounded, double[] exact, RoundingFormat format) {
    return IntStream.range(0, exact.length)
            .allMatch(
                i ->
                    format.represents(rounded[i])
                        && Math.abs(rounded[i] - exact[i]) <= format.ulp(exact[i]) / 2)
        && IntStream.range(0, exact.length).filter(i -> !format.represents(exact[i])).count()
            > exact.length / 2;
  }

  /** Describes a pattern that round-off does not make, or returns null. */
  private static @Nullable String regularity(
      TensorNode node, ErrorProfile profile, PairSample sample, RoundingFormat format) {
    double maxDrift = (format.isReduced() ? 1.5 : 6) * format.unitRoundoff();
    if (profile.isScaled() && Math.abs(profile.factor() - 1) > maxDrift) {
      return "it is %s times the expected tensor".formatted(Judgement.factor(profile.factor()));
    }
    var small = new SmallElements(sample);
    if (small.count() < MIN_SMALL_ELEMENTS) {
      return null;
    }
    double median = small.stepQuantile(1, 2);
    if (median < 1.5 * format.ulp(small.medianSize())) {
      return null;
    }
    // A sum's error is a multiple of its terms' spacing, so one power of two can be round-off.
    boolean equalSteps =
        small.stepQuantile(1, 8) > 0.6 * median
            && small.stepQuantile(7, 8) < 1.4 * median
            && small.countPowerOfTwoSteps() < small.count() * 0.9;
    boolean evenSteps =
        node.isModelState()
            && median > 16 * RoundingFormat.FLOAT32.unitRoundoff() * profile.rms()
            && small.stepQuantile(98, 100) < 6 * median;
    return equalSteps || evenSteps
        ? "its elements differ by about %s however small they are, as after another update"
            .formatted(figure(median))
        : null;
  }

  private static boolean isUpdated(PairSample sample, RoundingFormat format) {
    var small = new SmallElements(sample);
    return small.countStepsBeyond(2, format) > small.count() / 4;
  }
}
