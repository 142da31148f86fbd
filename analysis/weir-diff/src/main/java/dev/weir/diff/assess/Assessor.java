package dev.weir.diff.assess;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.List;

/** Decides whether round-off explains the differences between two runs. */
public record Assessor(CompareOptions options, OrderedExecutor executor, ReadProgress progress) {
  /** Assesses the aligned tensors of two sets, of which only the selected tensors are given. */
  public Assessment assess(
      TensorSet expected,
      TensorSet actual,
      List<Difference> aligned,
      List<SetupDifference> setup,
      List<UnreadInput> unread)
      throws IOException {
    boolean identical =
        unread.stream().noneMatch(UnreadInput::isUnverified)
            && aligned.stream().allMatch(each -> each.verdict() == Verdict.IDENTICAL);
    return identical
        ? new Assessment(Conclusion.IDENTICAL, "every tensor is equal", null, null, List.of())
        : new Assessment(Conclusion.UNSURE, "not every tensor is equal", null, null, List.of());
  }
}
