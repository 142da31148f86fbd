package dev.weir.tensor.data;

import java.util.Arrays;
import java.util.List;

/**
 * A tensor's elements, added up {@value #SIZE} times with different pseudo-random signs. Immutable.
 *
 * <p>A sketch is linear: that of a difference is the difference of the sketches. The mean square of
 * its sums is an unbiased estimate of the tensor's squared L2 norm. So two sketches tell how far
 * apart two tensors are, even if that is a tiny part of their size.
 */
public final class Sketch {
  /** The number of sums. */
  public static final int SIZE = 16;

  private final double[] sums;

  /** Copies {@value #SIZE} sums. */
  public Sketch(double... sums) {
    if (sums.length != SIZE) {
      throw new IllegalArgumentException("a sketch has " + SIZE + " sums, not " + sums.length);
    }
    this.sums = sums.clone();
  }

  /** The sums, in order. */
  public List<Double> sums() {
    return Arrays.stream(sums).boxed().toList();
  }

  /** The sketch of the sum of two tensors of the same shape. */
  public Sketch plus(Sketch other) {
    return minus(other.times(-1));
  }

  /** The sketch of the difference of two tensors of the same shape. */
  public Sketch minus(Sketch other) {
    var result = new double[SIZE];
    Arrays.setAll(result, i -> sums[i] - other.sums[i]);
    return new Sketch(result);
  }

  /** The sketch of a multiple of the tensor. */
  public Sketch times(double factor) {
    return new Sketch(Arrays.stream(sums).map(sum -> factor * sum).toArray());
  }

  /**
   * Estimates the tensor's L2 norm. The standard deviation is about 18%, and the estimate is below
   * half or above twice the norm about once in a thousand times.
   */
  public double norm() {
    return Arrays.stream(sums).reduce(0, Math::hypot) / Math.sqrt(SIZE);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Sketch sketch && Arrays.equals(sums, sketch.sums);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(sums);
  }

  @Override
  public String toString() {
    return Arrays.toString(sums);
  }
}
