package dev.weir.tensor.data;

import org.jspecify.annotations.Nullable;

/**
 * What is kept of a tensor whose elements are not. Whatever was not measured is null.
 *
 * @param norm the L2 norm
 * @param probe the sum of the elements, each with a sign that its place gives; so unlike the other
 *     figures, it changes when elements change places
 * @param nonFinite if known, the other figures are over the finite elements alone
 * @param checksum of the elements' bits, as {@code kind:digits}
 */
public record Summary(
    @Nullable Scalar min,
    @Nullable Scalar max,
    @Nullable Scalar sum,
    @Nullable Double norm,
    @Nullable Double probe,
    @Nullable NonFinite nonFinite,
    @Nullable String checksum) {
  /** How a checksum starts that does not change when elements change places, or change in pairs. */
  public static final String XOR = "xor:";

  /** How many elements are NaN, and how many are infinite with each sign. */
  public record NonFinite(long nan, long positive, long negative) {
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
