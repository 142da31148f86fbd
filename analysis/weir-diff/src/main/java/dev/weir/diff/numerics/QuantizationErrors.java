package dev.weir.diff.numerics;

import org.jspecify.annotations.Nullable;

/** Counts the errors of a quantized pair that rounding to the nearest code does not explain. */
final class QuantizationErrors {
  /** The elements that exceed one bound, and the first of those with the largest error. */
  static final class Excess {
    long count;
    @Nullable ElementPair worst;
    double error = -1;
    double allowed;
    String remark = "";

    /** Counts an element, and returns whether it is the worst so far. */
    boolean add(double elementError, double elementAllowed) {
      count++;
      if (elementError <= error) {
        return false;
      }
      error = elementError;
      allowed = elementAllowed;
      return true;
    }

    private void merge(Excess next) {
      count += next.count;
      if (next.error > error) {
        worst = next.worst;
        error = next.error;
        allowed = next.allowed;
        remark = next.remark;
      }
    }
  }

  /** Further off than any quantizer puts an element. */
  final Excess unexplained = new Excess();

  /** Beyond the range of the codes, by more than is usual. */
  final Excess clipped = new Excess();

  /** Within the range, but with another code than the nearest. */
  final Excess misrounded = new Excess();

  /** Those of the misrounded that are well beyond half a step. */
  final Excess farMisrounded = new Excess();

  /** More than a step off, as a search for scales leaves a few elements. */
  final Excess givenUp = new Excess();

  /** Explained only by a search for scales, though neither side's quantizer makes one. */
  final Excess unsearched = new Excess();

  /** The number of unexplained elements that an importance matrix can have given up. */
  long unimportant;

  final ScaleCheck scales = new ScaleCheck();

  /** The number of blocks that have a misrounded element. */
  long misroundedBlocks;

  // The misrounded elements that are too far from zero, or too high, less those that are not.
  long netOutward;
  long netUpward;

  double clippedSquares;

  /** The largest magnitude on a side that was fitted with an importance matrix; 0 if none was. */
  float largestWeighted;

  // The squares of the rounding bounds of a sample of the elements.
  double boundSquares;
  long boundCount;

  void merge(QuantizationErrors next) {
    unexplained.merge(next.unexplained);
    clipped.merge(next.clipped);
    misrounded.merge(next.misrounded);
    farMisrounded.merge(next.farMisrounded);
    givenUp.merge(next.givenUp);
    unsearched.merge(next.unsearched);
    unimportant += next.unimportant;
    scales.merge(next.scales);
    misroundedBlocks += next.misroundedBlocks;
    netOutward += next.netOutward;
    netUpward += next.netUpward;
    largestWeighted = Math.max(largestWeighted, next.largestWeighted);
    clippedSquares += next.clippedSquares;
    boundSquares += next.boundSquares;
    boundCount += next.boundCount;
  }
}
