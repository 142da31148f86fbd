package dev.weir.tensor.data;

import org.jspecify.annotations.Nullable;

/**
 * A tensor's statistics. Any that was not measured is null.
 *
 * @param norm the L2 norm
 * @param signedSum the sum of the elements, each with a sign that depends on its index. Unlike the
 *     other statistics, it changes when elements are permuted. The dump format calls it {@code
 *     probe}
 * @param nonFinite if this is known, the other statistics cover only the finite elements
 * @param checksum of the elements' bits, as {@code kind:digits}
 * @param sketch tells how far the tensor is from another; see {@link DifferenceEstimate}
 */
public record Summary(
    @Nullable Scalar min,
    @Nullable Scalar max,
    @Nullable Scalar sum,
    @Nullable Double norm,
    @Nullable Double signedSum,
    @Nullable NonFinite nonFinite,
    @Nullable String checksum,
    @Nullable Sketch sketch) {
  /** The prefix of an xor checksum, which misses permutations and pairs of equal changes. */
  public static final String XOR = "xor:";

  /** Creates a summary that has no sketch. */
  public Summary(
      @Nullable Scalar min,
      @Nullable Scalar max,
      @Nullable Scalar sum,
      @Nullable Double norm,
      @Nullable Double signedSum,
      @Nullable NonFinite nonFinite,
      @Nullable String checksum) {
    this(min, max, sum, norm, signedSum, nonFinite, checksum, null);
  }

  /** How many elements are NaN, and how many are infinite with each sign. */
  public record NonFinite(long nan, long positive, long negative) {
    /** Every element is finite. */
    public static final NonFinite NONE = new NonFinite(0, 0, 0);

    /** How many are infinite. */
    public long infinite() {
      return positive + negative;
    }

    /** How many there are in all. */
    public long all() {
      return nan + infinite();
    }
  }
}
