package dev.weir.diff.assess;

import static dev.weir.diff.assess.OperatorKind.ATTENTION;
import static dev.weir.diff.assess.OperatorKind.COPY;
import static dev.weir.diff.assess.OperatorKind.EXPONENTIAL;
import static dev.weir.diff.assess.OperatorKind.GATHER;
import static dev.weir.diff.assess.OperatorKind.NORMALIZATION;
import static dev.weir.diff.assess.OperatorKind.PERIODIC;
import static dev.weir.diff.assess.OperatorKind.RECURRENCE;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Estimates by how much a correct computation can magnify the relative error of its inputs. That
 * depends on its operators, and on how much smaller its result is than the terms that went into it.
 */
record Conditioning(ErrorMeter meter) {
  /** For matrix products and elementwise functions, which about keep the relative error. */
  private static final double PLAIN_GAIN = 2;

  /**
   * For norms, softmaxes, recurrences and sums over a batch, and for code whose operators were not
   * seen.
   */
  static final double SENSITIVE_GAIN = 3;

  /** For logits that are cosines over a temperature of 0.01, and for those over one of 0.25. */
  private static final double CONTRASTIVE_GAIN = 50;

  private static final double TEMPERATURE_GAIN = 4;

  /** A logit may be this large where the loss is small, and is rounded before it is subtracted. */
  private static final double LOGIT_SIZE = 32;

  /** With so few elements, the error does not average out, and the value may be small by chance. */
  static final long FEW_ELEMENTS = 16;

  /** The factor that the tensor's operators and the sizes of its sources suggest. */
  double magnification(TensorNode node) throws IOException {
    Derivation derivation = node.derivation();
    List<TensorNode> sources = derivation.sources();
    boolean sensitive =
        !derivation.traced()
            || node.role == TensorRole.GRADIENT
            || derivation.has(NORMALIZATION)
            || derivation.has(EXPONENTIAL)
            || derivation.has(RECURRENCE);
    double rms = meter.profile(node).rms();
    double condition = rms == 0 ? 1 : Math.max(1, new TermSize(meter).of(node) / rms);
    condition = Math.max(condition, argumentSize(derivation, sources));
    for (TensorNode source : sources) {
      condition = Math.max(condition, commonPart(node, derivation, source));
      if (source.error() > 0 && !source.isIntegral() && selects(derivation)) {
        // All the error of a table may lie in the few rows that are looked up.
        condition = Math.max(condition, Math.sqrt(source.timesLongerThan(node)));
      }
    }
    double gain = sensitive ? SENSITIVE_GAIN : PLAIN_GAIN;
    return node.role == TensorRole.GRADIENT
        ? gain * condition
        : Math.max(gain, PLAIN_GAIN * condition);
  }

  /**
   * The magnification that the errors themselves show. If a tensor's errors are those of a source
   * made larger, they are inherited: a fault's errors have nothing to do with earlier round-off.
   */
  double observedMagnification(TensorNode node) throws IOException {
    double largest = 0;
    for (TensorNode source : node.derivation().sources()) {
      if (source.error() > 0
          && Objects.equals(source.rows, node.rows)
          && source.length() == node.length()
          && source.isComplex() == node.isComplex()
          && node.length() >= FEW_ELEMENTS
          && !source.isIntegral()
          && Stream.of(source, node)
              .allMatch(each -> each.hasElements() && each.hasEqualShapes())) {
        double transfer = ErrorShape.errorTransfer(meter.sample(source), meter.sample(node));
        largest =
            Math.max(largest, transfer * meter.profile(source).rms() / meter.profile(node).rms());
      }
    }
    return SENSITIVE_GAIN * largest;
  }

  /**
   * The further factor that code may magnify by, without the dump showing whether it does. A loss
   * that divides by a temperature, or compares all pairs in a batch, has logits that were not
   * dumped.
   */
  double hiddenMagnification(TensorNode node) {
    Derivation derivation = node.derivation();
    boolean inLoss =
        derivation.sources().stream()
            .noneMatch(each -> each.isModelState() || each.phase == Phase.BACKWARD);
    if (!inLoss
        || !derivation.has(EXPONENTIAL)
        || derivation.has(ATTENTION)
        || !derivation.operators().contains("div")) {
      return 1;
    }
    return derivation.has(OperatorKind.PRODUCT) ? CONTRASTIVE_GAIN : TEMPERATURE_GAIN;
  }

  /**
   * The error of a small cross-entropy and of its gradient. Both are what is left of a probability
   * that was rounded near one.
   */
  double lossRounding(TensorNode node, @Nullable TensorNode loss) throws IOException {
    Derivation derivation = node.derivation();
    boolean startsBackward =
        node.phase == Phase.BACKWARD
            && derivation.sources().stream().noneMatch(each -> each.phase == Phase.BACKWARD);
    TensorNode value = startsBackward ? loss : node.length() == 1 ? node : null;
    if (value == null || !derivation.has(EXPONENTIAL) || meter.profile(value).rms() == 0) {
      return 0;
    }
    double roundings = value.format().isReduced() ? 1 : LOGIT_SIZE;
    return roundings
        * value.format().unitRoundoff()
        * Math.max(0, 1 / meter.profile(value).rms() - 1);
  }

  /** The size of the argument of an exponential or a sine, whose absolute error is what counts. */
  private double argumentSize(Derivation derivation, List<TensorNode> sources) throws IOException {
    double angle = 0;
    double largest = 0;
    double second = 0;
    for (TensorNode source : sources) {
      if (derivation.has(PERIODIC) && source.phase != Phase.BACKWARD) {
        angle = Math.max(angle, meter.profile(source).largest() / PLAIN_GAIN);
      }
      if (derivation.has(EXPONENTIAL) && source.isActivation()) {
        double rms = meter.profile(source).rms();
        second = Math.max(second, Math.min(rms, largest));
        largest = Math.max(largest, rms);
      }
    }
    // Queries and keys may come from one source.
    double logits = derivation.has(ATTENTION) ? largest * Math.max(second, largest / 2) : largest;
    return Math.max(angle, logits);
  }

  /**
   * How much larger a source is than what is left once its common part is gone. A norm subtracts
   * the mean, and attention's gradient depends only on how the positions differ.
   */
  private double commonPart(TensorNode node, Derivation derivation, TensorNode source)
      throws IOException {
    boolean ofAttention =
        node.phase == Phase.BACKWARD && derivation.has(EXPONENTIAL) && derivation.has(ATTENTION);
    if (!(ofAttention || derivation.has(NORMALIZATION))
        || source.isModelState()
        || (ofAttention
            && (source.phase == Phase.BACKWARD
                || source.error() == 0
                || source.length() * 8 < node.length()))
        || source.isIntegral()
        || source.shape().size() < 2
        || !source.hasElements()) {
      return 1;
    }
    boolean acrossRows =
        ofAttention
            || derivation.operators().stream().anyMatch(name -> name.contains("batch_norm"));
    return meter.similarity(source, acrossRows);
  }

  private static boolean selects(Derivation derivation) {
    return derivation.hasOnly(COPY, GATHER)
        || derivation.operators().stream().anyMatch(name -> name.matches("_?embedding(_bag)?"));
  }
}
