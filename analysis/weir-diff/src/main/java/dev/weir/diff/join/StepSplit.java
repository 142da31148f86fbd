package dev.weir.diff.join;

import java.util.List;

/**
 * How the two runs divide the batch of one step.
 *
 * @param step in the expected run's numbering
 * @param alike whether each piece of one run has the rows of a piece of the other
 */
public record StepSplit(int step, Split expected, Split actual, boolean alike) {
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
   * @param excess how many times larger than the other run's its losses are, once they are added
   *     over the passes and averaged over the ranks. Its joined losses and output gradients have
   *     been divided by this, since the program may still divide its parameters' gradients
   */
  public record Split(int ranks, int passes, List<Long> weights, String unit, double excess) {
    /** The number of pieces of the batch. */
    public int pieces() {
      return ranks * passes;
    }
  }
}
