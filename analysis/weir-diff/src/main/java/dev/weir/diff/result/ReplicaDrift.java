package dev.weir.diff.result;

import dev.weir.base.rank.RankFormat;
import java.util.List;

/**
 * The first dumped point of a run at which the replicas of a parameter differ by more than
 * round-off.
 *
 * @param tensor the dumped tensor that shows it: the parameter, or its {@code .updated}
 * @param step as the first of {@code ranks} numbers it
 * @param ranks those outside the majority, or all that hold the parameter if there is no majority
 * @param majority the ranks that agree; empty unless they are more than half
 * @param distance the relative L2 distance between two replicas, to within a factor of 2
 * @param others how many more of the step's parameters are not the same on all ranks
 * @param site the call stack that dumped the tensor
 * @param useSite the call stack of the step's first use of the parameter, if that is known
 */
public record ReplicaDrift(
    String parameter,
    String tensor,
    int step,
    List<Integer> ranks,
    List<Integer> majority,
    double distance,
    int others,
    Cause cause,
    List<String> site,
    List<String> useSite) {
  /** The likely reason, and what to do about it. Neither has a final stop. */
  public record Cause(String reason, String fix) {}

  /** Whether the replicas already differed when the step began. */
  public boolean isAtStart() {
    return tensor.equals(parameter);
  }

  /** What was found, and the likely reason. */
  public String describe() {
    return "the replicas of `%s`%s %s step %s: %s; %s"
        .formatted(
            parameter,
            others == 0 ? "" : " and of " + others + " more parameter" + (others == 1 ? "" : "s"),
            isAtStart() ? "have drifted apart by the start of" : "drift apart in",
            step,
            describeRanks(),
            cause.reason);
  }

  private String describeRanks() {
    return majority.isEmpty()
        ? RankFormat.format(ranks) + " disagree"
        : "%s %s from %s"
            .formatted(
                RankFormat.format(ranks),
                ranks.size() == 1 ? "differs" : "differ",
                RankFormat.format(majority));
  }
}
