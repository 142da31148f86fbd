package dev.weir.diff.assess;

import static dev.weir.diff.assess.OperatorKind.ADDITION;
import static dev.weir.diff.assess.OperatorKind.COPY;
import static dev.weir.diff.assess.OperatorKind.DISTANCE;
import static dev.weir.diff.assess.OperatorKind.NORMALIZATION;
import static dev.weir.diff.assess.OperatorKind.PRODUCT;
import static dev.weir.diff.assess.OperatorKind.SUM;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;

/**
 * Estimates the size that a tensor would have if the terms of its sums did not cancel. Its absolute
 * error follows that size, and not its own.
 */
record TermSize(ErrorMeter meter) {
  /** The root mean square, or zero if there is no estimate. */
  double of(TensorNode node) throws IOException {
    Derivation derivation = node.derivation();
    List<TensorNode> sources = derivation.sources();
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
            && (node.length() < Conditioning.FEW_ELEMENTS
                || (derivation.has(SUM) && derivation.hasOnly(SUM, COPY)));
    double size = 0;
    for (TensorNode source : sources) {
      if ((addsSources || summarizes) && !source.isIntegral() && !source.isModelState()) {
        double terms = source.timesLongerThan(node);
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
      } else if (source.isActivation() && rms > 0) {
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
      if (source.isActivation() && source.length() == node.length()) {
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
    if (gradientNorm == 0 && node.shape().size() <= 1) {
      return largestInModule(node);
    }
    double length = (double) Math.max(1, node.length());
    if (node.shape().size() <= 1) {
      // Its terms often share their error, as those of one image do, so it averages out slowly.
      return gradientNorm / Math.sqrt(length) * Math.pow(Math.max(1, terms / length), 0.25);
    }
    boolean convolves = node.derivation().operators().contains("convolution_backward");
    double outputs =
        convolves ? (double) node.shape().getFirst() : length / (double) node.shape().getLast();
    return inputNorm * gradientNorm / Math.sqrt(Math.max(1, outputs));
  }

  /** Where the output's gradient is not known, a weight's gradient has terms of about its size. */
  private double largestInModule(TensorNode gradient) throws IOException {
    double largest = 0;
    for (TensorNode other : gradient.moduleGradients) {
      largest = Math.max(largest, meter.profile(other).rms());
    }
    return largest;
  }
}
