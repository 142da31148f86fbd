package dev.weir.diff.explain;

import dev.weir.diff.explain.ValuePattern.Kind;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;

/** Recognises a simple relation between the two sides of a pair. */
final class ValuePatterns {
  /** The fraction of a pair's error that a pattern may leave unexplained, for round-off. */
  static final double LEFTOVER = 0.1;

  /** Fewer elements fit a pattern by chance too often. */
  private static final int MIN_ELEMENTS = 4;

  private static final double EXACT = 1e-6;
  private static final double SUMMATION_ERROR = 1e-11;
  private static final int MAX_WHOLE_RATIO = 64;

  private ValuePatterns() {}

  static Optional<ValuePattern> find(Difference pair) throws IOException {
    TensorEntry.Numeric expected = LinearFit.realValues(pair.expected());
    TensorEntry.Numeric actual = LinearFit.realValues(pair.actual());
    if (expected == null || actual == null) {
      return Optional.empty();
    }
    long length = Shapes.length(expected.shape());
    if (length != Shapes.length(actual.shape())) {
      return Optional.empty();
    }
    Optional<LinearFit> fit = LinearFit.of(pair.expected(), pair.actual());
    if (length < MIN_ELEMENTS) {
      return fit.filter(_ -> length == 1).flatMap(ValuePatterns::wholeRatio);
    }
    boolean integers = expected.type().isIntegral() && actual.type().isIntegral();
    Optional<ValuePattern> found = fit.flatMap(each -> linear(each, integers ? EXACT : LEFTOVER));
    if (found.isEmpty()
        && expected instanceof TensorEntry.Elements own
        && actual instanceof TensorEntry.Elements theirs) {
      found = new Rearrangements(own.values(), theirs.values(), integers ? 0 : LEFTOVER).find();
    }
    // The statistics take another pass over both tensors.
    boolean otherValues = fit.filter(each -> each.normsDiffer(EXACT)).isPresent();
    if (found.isEmpty() && !integers && !otherValues && hasSameValues(expected, actual)) {
      return Optional.of(new ValuePattern(Kind.REARRANGED, "has the same values in another order"));
    }
    return found;
  }

  private static Optional<ValuePattern> linear(LinearFit fit, double leftover) {
    if (fit.isOnlyYZero() || fit.isOnlyXZero()) {
      String predicate =
          fit.isOnlyYZero() ? "is all zeros" : "is not zero, while the expected one is";
      return Optional.of(new ValuePattern(Kind.OTHER, predicate));
    }
    boolean scaled = fit.factorExplains(leftover);
    // Both fit a tensor whose elements are all about equal, so neither can be named.
    if (scaled == fit.offsetExplains(leftover)) {
      return Optional.empty();
    }
    return Optional.of(
        scaled
            ? scaledBy(fit.factor())
            : new ValuePattern(
                Kind.OTHER,
                "is the expected tensor %s %s"
                    .formatted(
                        fit.offset() < 0 ? "minus" : "plus",
                        DiffMessages.number(Math.abs(fit.offset())))));
  }

  /**
   * One number is a multiple of any other, so only a whole ratio, as of a sum to a mean, counts.
   */
  private static Optional<ValuePattern> wholeRatio(LinearFit fit) {
    double ratio = Math.max(Math.abs(fit.factor()), 1 / Math.abs(fit.factor()));
    boolean whole = ratio < MAX_WHOLE_RATIO + 0.5 && Math.abs(ratio - Math.rint(ratio)) < 1e-3;
    return whole && (ratio > 1.5 || fit.factor() < 0)
        ? Optional.of(scaledBy(fit.factor()))
        : Optional.empty();
  }

  private static ValuePattern scaledBy(double factor) {
    return new ValuePattern(Kind.SCALED, "is the expected tensor times " + format(factor));
  }

  /** Three digits, or near 1, as many as show how far from 1 it is. */
  static String format(double factor) {
    double excess = factor - 1;
    return Math.abs(excess) >= 0.05 || excess == 0
        ? DiffMessages.number(factor)
        : "(1 %s %s)".formatted(excess < 0 ? "-" : "+", DiffMessages.number(Math.abs(excess)));
  }

  /** Whether the statistics that ignore order agree, and one that depends on it does not. */
  private static boolean hasSameValues(TensorEntry.Numeric expected, TensorEntry.Numeric actual)
      throws IOException {
    Summary own = expected.statistics(_ -> {}).summary();
    Summary theirs = actual.statistics(_ -> {}).summary();
    if (own.min() == null
        || own.norm() == null
        || own.sum() == null
        || own.signedSum() == null
        || theirs.norm() == null
        || theirs.sum() == null
        || theirs.signedSum() == null) {
      return false;
    }
    double tolerance = SUMMATION_ERROR * own.norm();
    double sumTolerance = tolerance * Math.sqrt((double) Shapes.length(expected.shape()));
    return own.min().equals(theirs.min())
        && Objects.equals(own.max(), theirs.max())
        && Objects.equals(own.nonFinite(), theirs.nonFinite())
        && Math.abs(own.norm() - theirs.norm()) <= tolerance
        && Math.abs(own.sum().real() - theirs.sum().real()) <= sumTolerance
        && Math.abs(own.signedSum() - theirs.signedSum()) > sumTolerance;
  }
}
