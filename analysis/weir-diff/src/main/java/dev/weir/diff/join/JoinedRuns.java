package dev.weir.diff.join;

import java.util.List;

/**
 * The activations of two runs, each joined from its pieces or left out.
 *
 * @param splits one for each step whose batch either run divides
 */
public record JoinedRuns(
    List<LogicalTensor> expected,
    List<LogicalTensor> actual,
    List<String> notes,
    List<Doubt> doubts,
    List<StepSplit> splits) {
  /**
   * Something that must agree and was not compared, so that the runs cannot pass.
   *
   * @param summary a sentence with no capital and no final stop
   * @param advice what would settle it
   */
  public record Doubt(String summary, String advice) {}
}
