package dev.weir.diff.join;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the two runs divide the batch of one step.
 *
 * @param step in the expected run's numbering
 * @param alike whether each piece of one run has the rows of a piece of the other
 * @param inputOfOtherSize the input whose pieces add up to other sizes in the two runs, if any
 */
public record StepSplit(
    int step, Split expected, Split actual, boolean alike, @Nullable String inputOfOtherSize) {
  /** Whether the runs' attention masks keep other numbers of tokens, however they are padded. */
  public boolean hasOtherTokenCounts() {
    return expected.tokens > 0 && actual.tokens > 0 && expected.tokens != actual.tokens;
  }

  /** How many times larger the actual run's losses are, before their factors are taken out. */
  public double excess() {
    return actual.excess / expected.excess;
  }

  /**
   * How one run divides it.
   *
   * @param ranks the number of data-parallel ranks
   * @param passes the number of micro-batches on each
   * @param weights how many rows, or tokens that count, each piece has; empty if that is not known
   * @param unit what the weights count, in the plural
   * @param tokens how many its attention masks keep in all the pieces, or 0 if it has none
   * @param excess how many times larger than the other run's its losses are, once they are added
   *     over the passes and averaged over the ranks. Its joined losses and output gradients have
   *     been divided by this, since the program may still divide its parameters' gradients
   */
  public record Split(
      int ranks, int passes, List<Long> weights, String unit, long tokens, double excess) {
    /** The number of pieces of the batch. */
    public int pieces() {
      return ranks * passes;
    }
  }
}
