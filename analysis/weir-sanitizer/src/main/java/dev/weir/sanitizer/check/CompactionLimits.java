package dev.weir.sanitizer.check;

/**
 * The thresholds at which the sanitizer compacts its state. Tests lower them, so that short traces
 * reach the code that long ones do.
 *
 * @param minGrowth the least number of slots and access records that accumulate between two
 *     compactions
 * @param growthPercent how many more may accumulate, as a percentage of what the last compaction
 *     cost and left
 * @param mergeAbove how many access records of live buffers are kept before adjacent ones are
 *     merged
 * @param forgetAbove how many access records of freed buffers are kept before the oldest are
 *     dropped
 * @param maxExactDestroyed how many destroyed streams and events keep their exact happens-before
 *     state
 * @param longSearchSteps after how many steps a search starts to memoize what it learns
 */
public record CompactionLimits(
    long minGrowth,
    int growthPercent,
    long mergeAbove,
    long forgetAbove,
    int maxExactDestroyed,
    int longSearchSteps) {
  /** The thresholds that {@code Sanitizer} uses. */
  public static final CompactionLimits STANDARD =
      new CompactionLimits(16_384, 50, 262_144, 131_072, 1_024, 24);
}
