package dev.weir.diff.assess;

import dev.weir.diff.Verdict;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.DifferenceEstimate;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Measures the errors of tensors. It takes out each run's loss scale, and counts the values that a
 * mask uses for minus infinity as equal. Thread-safe.
 */
final class ErrorMeter {
  private record Part(int index, @Nullable RowPairing rows) {}

  private record Neighbours(int index, boolean acrossRows) {}

  private final RunSettings settings;
  private final Map<Part, ErrorProfile> profiles = new ConcurrentHashMap<>();
  private final Map<Neighbours, Double> similarities = new ConcurrentHashMap<>();

  ErrorMeter(RunSettings settings) {
    this.settings = settings;
  }

  /** The profile of a comparable tensor, or of its paired rows. */
  ErrorProfile profile(TensorNode node) throws IOException {
    var part = new Part(node.index, node.rows);
    ErrorProfile profile = profiles.get(part);
    if (profile == null) {
      if (node.rows == null && !node.isComparable()) {
        profile = ofExpectedAlone(node);
      } else {
        profile = node.hasElements() ? measure(node) : estimate(node);
      }
      profiles.put(part, profile);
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
    var _ = MaskValues.clear(node, sample);
    return sample;
  }

  /** A {@link #sample}, which also serves for the tensor's profile if that is not yet known. */
  PairSample profiledSample(TensorNode node) throws IOException {
    PairSample sample = unscaledSample(node);
    boolean masked = MaskValues.clear(node, sample);
    var part = new Part(node.index, node.rows);
    if (!profiles.containsKey(part)) {
      profiles.put(part, measure(node, sample, masked));
    }
    return sample;
  }

  /** The window from a flat index on, of a tensor that has its elements and is not a table. */
  PairSample window(TensorNode node, long start) throws IOException {
    PairSample sample =
        PairSample.window(valuesOf(node, Side.EXPECTED), valuesOf(node, Side.ACTUAL), start);
    var _ = MaskValues.clear(node, unscale(sample, node, node));
    return sample;
  }

  /** Takes the loss scales out of a sample, whose sides are of these two tensors. */
  PairSample unscale(PairSample sample, TensorNode expected, TensorNode actual) {
    double expectedScale = scaleOf(expected, Side.EXPECTED);
    double actualScale = scaleOf(actual, Side.ACTUAL);
    divide(sample.expected(), expectedScale);
    divide(sample.actual(), actualScale);
    return sample;
  }

  /** Whether statistics hide a tensor's error, since the values of a mask drown it out. */
  boolean isHiddenByMask(TensorNode node) throws IOException {
    if (node.hasElements() || isEqual(node)) {
      return false;
    }
    Summary expected = summaryOf(node.entry(Side.EXPECTED));
    Summary actual = summaryOf(node.entry(Side.ACTUAL));
    boolean masked = MaskValues.dominate(node, expected) || MaskValues.dominate(node, actual);
    return masked && nanCount(expected) == nanCount(actual);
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

  private static void divide(double[] values, double scale) {
    if (scale != 1) {
      for (int i = 0; i < values.length; i++) {
        values[i] /= scale;
      }
    }
  }

  private PairSample unscaledSample(TensorNode node) throws IOException {
    PairSample sample =
        node.rows != null
            ? PairSample.of(valuesOf(node, Side.EXPECTED), valuesOf(node, Side.ACTUAL))
            : PairSample.of(node.elements(Side.EXPECTED), node.elements(Side.ACTUAL));
    return unscale(sample, node, node);
  }

  private static StoredTensor valuesOf(TensorNode node, Side side) {
    return node.rows == null ? node.elements(side).values() : node.rows.select(node, side);
  }

  private ErrorProfile measure(TensorNode node) throws IOException {
    PairSample sample = unscaledSample(node);
    return measure(node, sample, MaskValues.clear(node, sample));
  }

  private ErrorProfile measure(TensorNode node, PairSample sample, boolean masked)
      throws IOException {
    ErrorProfile profile = ErrorProfile.of(sample, node.length());
    Difference.ErrorMetrics metrics = node.difference.outcome().metrics();
    if (sample.whole()) {
      return profile;
    }
    if (metrics == null
        || masked
        || node.rows != null
        || scaleOf(node, Side.EXPECTED) != scaleOf(node, Side.ACTUAL)) {
      return node.isTable() ? profile : profile.withError(wholeError(node));
    }
    if (Double.isNaN(metrics.relativeL2())) {
      return profile.withError(Double.POSITIVE_INFINITY);
    }
    // Against a tensor of zeros, the whole of the other one is error.
    return profile.withError(Double.isFinite(metrics.relativeL2()) ? metrics.relativeL2() : 1);
  }

  /** Reads all of a tensor whose comparison by element does not give the error that is wanted. */
  private double wholeError(TensorNode node) throws IOException {
    double norm = 0;
    double errorNorm = 0;
    for (long start = 0;
        start < valuesOf(node, Side.EXPECTED).length();
        start += PairSample.WINDOW) {
      PairSample window = window(node, start);
      ErrorProfile part = ErrorProfile.of(window, window.length());
      if (Double.isInfinite(part.error())) {
        return part.error();
      }
      norm = Math.hypot(norm, part.norm());
      errorNorm = Math.hypot(errorNorm, part.error() * part.norm());
    }
    return norm == 0 ? 0 : errorNorm / norm;
  }

  private static long nanCount(Summary summary) {
    return summary.nonFinite() == null ? 0 : summary.nonFinite().nan();
  }

  /** Gives the size of a routed tensor whose rows could not be paired. */
  private ErrorProfile ofExpectedAlone(TensorNode node) throws IOException {
    if (node.isIncomplete() || !node.isIn(Side.EXPECTED)) {
      return ErrorProfile.unknown(node.length());
    }
    double norm =
        Objects.requireNonNullElse(summaryOf(node.entry(Side.EXPECTED)).norm(), 0.0)
            / scaleOf(node, Side.EXPECTED);
    double rms = norm / Math.sqrt((double) Math.max(1, node.length()));
    return new ErrorProfile(node.length(), rms, norm, 0, 0, 1, 0, true);
  }

  private ErrorProfile estimate(TensorNode node) throws IOException {
    Summary expected = summaryOf(node.entry(Side.EXPECTED));
    Summary actual = summaryOf(node.entry(Side.ACTUAL));
    if (isHiddenByMask(node) || (isEqual(node) && MaskValues.dominate(node, expected))) {
      return ErrorProfile.unknown(node.length());
    }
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
    if (isEqual(node)) {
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
}
