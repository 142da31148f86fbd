package dev.weir.diff.assess;

import dev.weir.diff.Verdict;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.DifferenceEstimate;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Measures the errors of tensors. It takes out each run's loss scale, and counts the values that a
 * mask uses for minus infinity as equal. Thread-safe.
 */
final class ErrorMeter {
  private static final double HALF_MAX = 65504;

  private record Neighbours(int index, boolean acrossRows) {}

  private final RunSettings settings;
  private final Map<Integer, ErrorProfile> profiles = new ConcurrentHashMap<>();
  private final Map<Neighbours, Double> similarities = new ConcurrentHashMap<>();

  ErrorMeter(RunSettings settings) {
    this.settings = settings;
  }

  /** The profile of a comparable tensor, or of its paired rows. */
  ErrorProfile profile(TensorNode node) throws IOException {
    if (node.rows != null) {
      return ErrorProfile.of(sample(node), node.length());
    }
    if (!node.isComparable()) {
      return ofExpectedAlone(node);
    }
    ErrorProfile profile = profiles.get(node.index);
    if (profile == null) {
      profile = node.hasElements() ? measure(node) : estimate(node);
      profiles.put(node.index, profile);
    }
    return profile;
  }

  /** Whether the tensor is known to have no error, with nothing more read. */
  boolean isEqual(TensorNode node) {
    return node.difference.verdict() == Verdict.IDENTICAL
        && scaleOf(node, Side.EXPECTED) == scaleOf(node, Side.ACTUAL);
  }

  /** A sample of a tensor that has its elements. */
  PairSample sample(TensorNode node) throws IOException {
    PairSample sample = unscaledSample(node);
    var _ = clearMasks(node, sample);
    return sample;
  }

  /** How many times larger a tensor's values are than their differences along a row or a column. */
  double similarity(TensorNode node, boolean acrossRows) throws IOException {
    var key = new Neighbours(node.index, acrossRows);
    Double known = similarities.get(key);
    if (known == null) {
      known =
          node.isComparable()
              ? ErrorShape.similarity(
                  sample(node).expected(), acrossRows ? node.shape().getLast() : 1)
              : 1;
      similarities.put(key, known);
    }
    return known;
  }

  /** The factor by which a gradient scaler has multiplied the tensor. */
  double scaleOf(TensorNode node, Side side) {
    boolean scaled = node.phase == Phase.BACKWARD || node.role == TensorRole.LOSS;
    return scaled && node.isIn(side) && !node.isIntegral() ? settings.lossScale(node, side) : 1;
  }

  static Summary summaryOf(TensorEntry entry) throws IOException {
    return entry.numeric().statistics(_ -> {}).summary();
  }

  private PairSample unscaledSample(TensorNode node) throws IOException {
    RowPairing rows = node.rows;
    PairSample sample =
        rows != null
            ? PairSample.of(rows.select(node, Side.EXPECTED), rows.select(node, Side.ACTUAL))
            : PairSample.of(
                (TensorEntry.Elements) node.entry(Side.EXPECTED).content(),
                (TensorEntry.Elements) node.entry(Side.ACTUAL).content());
    double expectedScale = scaleOf(node, Side.EXPECTED);
    double actualScale = scaleOf(node, Side.ACTUAL);
    for (int i = 0; i < sample.length(); i++) {
      sample.expected()[i] /= expectedScale;
      sample.actual()[i] /= actualScale;
    }
    return sample;
  }

  private ErrorProfile measure(TensorNode node) throws IOException {
    PairSample sample = unscaledSample(node);
    boolean masked = clearMasks(node, sample);
    ErrorProfile profile = ErrorProfile.of(sample, node.length());
    Difference.ErrorMetrics whole = node.difference.outcome().metrics();
    if (whole == null || masked || scaleOf(node, Side.EXPECTED) != scaleOf(node, Side.ACTUAL)) {
      return profile;
    }
    if (Double.isNaN(whole.relativeL2())) {
      return profile.withError(Double.POSITIVE_INFINITY);
    }
    // Against a tensor of zeros, the whole of the other one is error.
    return profile.withError(Double.isFinite(whole.relativeL2()) ? whole.relativeL2() : 1);
  }

  /** Gives the size of a routed tensor whose rows could not be paired. */
  private ErrorProfile ofExpectedAlone(TensorNode node) throws IOException {
    double norm =
        Objects.requireNonNullElse(summaryOf(node.entry(Side.EXPECTED)).norm(), 0.0)
            / scaleOf(node, Side.EXPECTED);
    double rms = norm / Math.sqrt((double) Math.max(1, node.length()));
    return new ErrorProfile(node.length(), rms, norm, 0, 0, 1, 0, true);
  }

  private ErrorProfile estimate(TensorNode node) throws IOException {
    Summary expected = summaryOf(node.entry(Side.EXPECTED));
    Summary actual = summaryOf(node.entry(Side.ACTUAL));
    double expectedScale = scaleOf(node, Side.EXPECTED);
    double actualScale = scaleOf(node, Side.ACTUAL);
    double expectedNorm = Objects.requireNonNullElse(expected.norm(), 0.0) / expectedScale;
    double actualNorm = Objects.requireNonNullElse(actual.norm(), 0.0) / actualScale;
    double norm = expectedNorm > 0 ? expectedNorm : actualNorm;
    double largest =
        expected.min() == null || expected.max() == null
            ? norm
            : Math.max(-expected.min().real(), expected.max().real()) / expectedScale;
    Optional<DifferenceEstimate> estimate = DifferenceEstimate.of(expected, actual, node.length());
    double error;
    if (isEqual(node) || (mayBeMasked(node) && hasMask(expected) && hasMask(actual))) {
      error = 0;
    } else if (estimate.isEmpty()) {
      error = node.difference.verdict().agrees() ? 0 : Double.POSITIVE_INFINITY;
    } else if (expectedScale == actualScale) {
      error = estimate.get().norm() / expectedScale;
    } else {
      error = Math.abs(actualNorm - expectedNorm);
      Sketch one = expected.sketch();
      Sketch other = actual.sketch();
      if (one != null && other != null) {
        error =
            Math.max(
                error, one.times(1 / expectedScale).minus(other.times(1 / actualScale)).norm());
      }
    }
    error = error == 0 ? 0 : error / norm;
    double ratio = expectedNorm == 0 ? 1 : actualNorm / expectedNorm;
    return new ErrorProfile(
        node.length(),
        norm / Math.sqrt((double) Math.max(1, node.length())),
        largest,
        error,
        error,
        Double.isFinite(error) ? (1 + ratio * ratio - error * error) / 2 : 1,
        error == 0 ? 0 : 1,
        true);
  }

  /** Zeroes the elements that both runs have masked, and returns whether there were any. */
  private static boolean clearMasks(TensorNode node, PairSample sample) {
    boolean found = false;
    for (int i = 0; i < sample.length() && mayBeMasked(node); i++) {
      if (isMaskValue(sample.expected()[i]) && isMaskValue(sample.actual()[i])) {
        sample.expected()[i] = 0;
        sample.actual()[i] = 0;
        found = true;
      }
    }
    return found;
  }

  private static boolean mayBeMasked(TensorNode node) {
    return node.step() != null
        && node.phase == Phase.FORWARD
        && node.length() > 1
        && !node.isIntegral();
  }

  private static boolean hasMask(Summary summary) {
    return (summary.min() != null && isMaskValue(summary.min().real()))
        || (summary.nonFinite() != null && summary.nonFinite().negative() > 0);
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
