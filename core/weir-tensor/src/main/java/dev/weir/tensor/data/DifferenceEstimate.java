package dev.weir.tensor.data;

import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How far apart two tensors of the same shape are, as far as their statistics tell. Elements that
 * are not finite count as zero.
 *
 * @param norm an estimate of the L2 norm of their difference
 * @param lowerBound that norm is at least this, apart from the rounding of the statistics
 * @param samples how many signed sums {@code norm} rests on. With the 16 of a {@link Sketch}, it is
 *     within a factor of 2 in 999 cases of 1,000. With the probe alone, it is 10 times too small in
 *     1 case of 12. With none, it is the lower bound
 */
public record DifferenceEstimate(double norm, double lowerBound, int samples) {
  /**
   * Compares the statistics of two tensors that have {@code length} elements each.
   *
   * @return empty if a norm is unknown or not finite, or if they differ in their numbers of NaNs
   *     and infinities
   */
  public static Optional<DifferenceEstimate> of(Summary first, Summary second, long length) {
    Double firstNorm = first.norm();
    Double secondNorm = second.norm();
    if (firstNorm == null
        || secondNorm == null
        || !Double.isFinite(firstNorm + secondNorm)
        || !nonFiniteOf(first).equals(nonFiniteOf(second))) {
      return Optional.empty();
    }
    if (first.checksum() != null
        && !first.checksum().startsWith(Summary.XOR)
        && first.checksum().equals(second.checksum())
        && lowerBound(first, second, length) <= 1e-12 * firstNorm) {
      // Equal elements, added up in another order, give sums that differ in their last bits.
      return Optional.of(new DifferenceEstimate(0, 0, Sketch.SIZE));
    }
    double lowerBound =
        Math.max(Math.abs(firstNorm - secondNorm), lowerBound(first, second, length));
    double sampled = 0;
    int samples = 0;
    if (first.sketch() != null && second.sketch() != null) {
      sampled = first.sketch().minus(second.sketch()).norm();
      samples = Sketch.SIZE;
    } else if (first.signedSum() != null && second.signedSum() != null) {
      sampled = Math.abs(first.signedSum() - second.signedSum());
      samples = 1;
    }
    if (!Double.isFinite(sampled)) {
      sampled = 0;
      samples = 0;
    }
    double norm = Math.max(lowerBound, Math.min(sampled, firstNorm + secondNorm));
    return Optional.of(new DifferenceEstimate(norm, lowerBound, samples));
  }

  /** Some element differs by as much as an extremum does, and the mean difference by the sum's. */
  private static double lowerBound(Summary first, Summary second, long length) {
    double ofSum = distance(first.sum(), second.sum()) / Math.sqrt((double) Math.max(length, 1));
    return Math.max(
        ofSum, Math.max(distance(first.min(), second.min()), distance(first.max(), second.max())));
  }

  /** Zero if either is unknown or has overflowed. */
  private static double distance(@Nullable Scalar one, @Nullable Scalar other) {
    double distance =
        one == null || other == null
            ? 0
            : Math.hypot(one.real() - other.real(), one.imaginary() - other.imaginary());
    return Double.isFinite(distance) ? distance : 0;
  }

  private static Summary.NonFinite nonFiniteOf(Summary summary) {
    return Objects.requireNonNullElse(summary.nonFinite(), Summary.NonFinite.NONE);
  }
}
