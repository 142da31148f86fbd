package dev.weir.diff.assess;

import static dev.weir.diff.assess.OperatorKind.ADDITION;
import static dev.weir.diff.assess.OperatorKind.COPY;
import static dev.weir.diff.assess.OperatorKind.DISTANCE;
import static dev.weir.diff.assess.OperatorKind.EXPONENTIAL;
import static dev.weir.diff.assess.OperatorKind.GATHER;
import static dev.weir.diff.assess.OperatorKind.NORMALIZATION;
import static dev.weir.diff.assess.OperatorKind.PERIODIC;
import static dev.weir.diff.assess.OperatorKind.PRODUCT;
import static dev.weir.diff.assess.OperatorKind.RECURRENCE;
import static dev.weir.diff.assess.OperatorKind.SUM;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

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

  /** With so few elements, the error does not average out, and the value may be small by chance. */
  static final long FEW_ELEMENTS = 16;

  /** The factor for a tensor that was computed from {@code sources}. */
  double magnification(TensorNode node, List<TensorNode> sources) throws IOException {
    Derivation derivation = node.derivation();
    boolean sensitive =
        !derivation.traced()
            || node.role == TensorRole.GRADIENT
            || derivation.has(NORMALIZATION)
            || derivation.has(EXPONENTIAL)
            || derivation.has(RECURRENCE);
    double rms = meter.profile(node).rms();
    double condition = rms == 0 ? 1 : Math.max(1, termSize(node, derivation, sources) / rms);
    condition = Math.max(condition, argumentSize(derivation, sources));
    for (TensorNode source : sources) {
      condition = Math.max(condition, commonPart(node, derivation, source));
      if (source.error() > 0 && !source.isIntegral() && selects(derivation)) {
        // All the error of a table may lie in the few rows that are looked up.
        condition = Math.max(condition, Math.sqrt(ratioOfLengths(source, node)));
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
  double observedMagnification(TensorNode node, List<TensorNode> sources) throws IOException {
    double largest = 0;
    for (TensorNode source : sources) {
      if (source.error() > 0
          && source.rows == node.rows
          && source.length() == node.length()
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

  /** The size that the result would have if the terms of its sums did not cancel. */
  private double termSize(TensorNode node, Derivation derivation, List<TensorNode> sources)
      throws IOException {
    if (node.role == TensorRole.GRADIENT) {
      return gradientTermSize(node, sources);
    }
    if (node.phase == Phase.BACKWARD && !derivation.has(PRODUCT)) {
      if (derivation.has(NORMALIZATION)
          && sources.stream().anyMatch(each -> each.phase == Phase.BACKWARD)) {
        return normGradientTermSize(sources);
      }
      if (derivation.has(DISTANCE)
          && sources.stream().noneMatch(each -> each.phase == Phase.BACKWARD)) {
        return residualTermSize(node, sources);
      }
    }
    if (derivation.has(PRODUCT) && derivation.hasOnly(PRODUCT, ADDITION, COPY)) {
      return productTermSize(node, sources);
    }
    boolean addsSources = derivation.has(ADDITION) && derivation.hasOnly(ADDITION, COPY);
    boolean summarizes =
        node.phase == Phase.FORWARD
            && (node.length() < FEW_ELEMENTS
                || (derivation.has(SUM) && derivation.hasOnly(SUM, COPY)));
    double size = 0;
    for (TensorNode source : sources) {
      if ((addsSources || summarizes) && !source.isIntegral() && !source.isModelState()) {
        double terms = ratioOfLengths(source, node);
        double growth = derivation.operators().contains("sum") ? Math.sqrt(terms) : 1;
        size = Math.max(size, meter.profile(source).rms() * growth);
      }
    }
    return size;
  }

  /** A norm's gradient drops the part that lies along the output, which may be nearly all of it. */
  private double normGradientTermSize(List<TensorNode> sources) throws IOException {
    double gradient = 0;
    double input = Double.POSITIVE_INFINITY;
    double weight = 1;
    for (TensorNode source : sources) {
      double rms = meter.profile(source).rms();
      if (source.phase == Phase.BACKWARD) {
        gradient = rms; // The latest is the norm's own; an earlier one bypasses it.
      } else if (source.role == TensorRole.PARAMETER) {
        weight = Math.max(weight, rms);
      } else if (isActivation(source) && rms > 0) {
        input = Math.min(input, rms);
      }
    }
    return gradient * weight / input;
  }

  /**
   * The gradient of a mean squared error is what is left of a prediction once its target is gone.
   */
  private double residualTermSize(TensorNode node, List<TensorNode> sources) throws IOException {
    double prediction = 0;
    for (TensorNode source : sources) {
      if (isActivation(source) && source.length() == node.length()) {
        prediction = Math.max(prediction, meter.profile(source).rms());
      }
    }
    return 2 * prediction / (double) Math.max(1, node.length());
  }

  /** A product of an m by k and a k by n matrix has m by n sums of k terms. */
  private double productTermSize(TensorNode node, List<TensorNode> sources) throws IOException {
    List<TensorNode> factors = sources.stream().filter(each -> each.shape().size() > 1).toList();
    if (factors.size() != 2) {
      return 0;
    }
    ErrorProfile left = meter.profile(factors.getFirst());
    ErrorProfile right = meter.profile(factors.getLast());
    double terms =
        Math.sqrt(
            (double) left.length() * (double) right.length() / (double) Math.max(1, node.length()));
    return left.rms() * right.rms() * Math.sqrt(terms);
  }

  /**
   * A parameter's gradient adds up, over the batch, the output's gradient or its product with the
   * input. The sum can be zero in exact arithmetic, as for a bias that is followed by a batch norm.
   */
  private double gradientTermSize(TensorNode node, List<TensorNode> sources) throws IOException {
    double gradientNorm = 0;
    double inputNorm = 0;
    double terms = 1;
    for (TensorNode source : sources) {
      if (source.phase == Phase.BACKWARD) {
        gradientNorm = Math.hypot(gradientNorm, meter.profile(source).norm());
        terms = Math.max(terms, (double) source.length());
      } else if (source.phase == Phase.FORWARD && !source.isIntegral()) {
        inputNorm = Math.max(inputNorm, meter.profile(source).rms());
      }
    }
    double length = (double) Math.max(1, node.length());
    if (node.shape().size() <= 1) {
      // Its terms often share their error, as those of one image do, so it averages out slowly.
      return gradientNorm / Math.sqrt(length) * Math.pow(Math.max(1, terms / length), 0.25);
    }
    return inputNorm * gradientNorm / Math.sqrt((double) Math.max(1, node.shape().getFirst()));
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
      if (derivation.has(EXPONENTIAL) && isActivation(source)) {
        double rms = meter.profile(source).rms();
        second = Math.max(second, Math.min(rms, largest));
        largest = Math.max(largest, rms);
      }
    }
    // Queries and keys may come from one source.
    double logits =
        multipliesActivations(derivation) ? largest * Math.max(second, largest / 2) : largest;
    return Math.max(angle, logits);
  }

  /**
   * How much larger a source is than what is left once its common part is gone. A norm subtracts
   * the mean, and attention's gradient depends only on how the positions differ.
   */
  private double commonPart(TensorNode node, Derivation derivation, TensorNode source)
      throws IOException {
    boolean ofAttention =
        node.phase == Phase.BACKWARD
            && derivation.has(EXPONENTIAL)
            && multipliesActivations(derivation);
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

  private static boolean isActivation(TensorNode node) {
    return node.phase == Phase.FORWARD && !node.isIntegral() && node.length() > 1;
  }

  /** Attention's logits are products of queries and keys. */
  private static boolean multipliesActivations(Derivation derivation) {
    return derivation.operators().stream()
        .anyMatch(name -> name.endsWith("bmm") || name.contains("attention"));
  }

  private static double ratioOfLengths(TensorNode source, TensorNode node) {
    return Math.max(1, (double) source.length() / (double) Math.max(1, node.length()));
  }
}
