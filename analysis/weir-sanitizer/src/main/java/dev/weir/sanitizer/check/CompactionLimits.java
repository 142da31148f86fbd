package dev.weir.sanitizer.check;

/**
 * When the sanitizer tidies up. Tests shrink it, to reach on short traces what long ones do.
 *
 * @param minGrowth how many slots and accesses may pile up between two censuses, at least
 * @param growthPercent and how many more, in proportion to what the last census cost
 * @param foldAbove how many accesses of living buffers are kept before runs of them are folded
 * @param forgetAbove how many accesses of freed buffers are kept before the oldest are dropped
 * @param exactDestroyed how many destroyed streams and events keep their exact place in the order
 * @param longSearch after how many steps a search starts to use and leave memos
 */
public record CompactionLimits(
    long minGrowth,
    int growthPercent,
    long foldAbove,
    long forgetAbove,
    int exactDestroyed,
    int longSearch) {
  /** What users get. */
  public static final CompactionLimits STANDARD =
      new CompactionLimits(16_384, 50, 262_144, 131_072, 1_024, 24);
}
