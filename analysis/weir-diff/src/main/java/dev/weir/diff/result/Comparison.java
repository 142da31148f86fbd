package dev.weir.diff.result;

import dev.weir.diff.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of comparing two tensor sets.
 *
 * @param tensors those that decide the verdict, in execution order
 * @param first the first divergence, or null if the sets agree
 * @param unread all input whose values were not compared
 * @param warnings reasons why the verdict could mislead
 * @param notes facts that could explain the verdict
 * @param aligned what the assessment works on, in execution order: the pairs by name, the inferred
 *     pairs, state, and the tensors that are still unpaired
 * @param setup the settings and state that differ
 * @param assessment null if none was asked for
 */
public record Comparison(
    List<Difference> tensors,
    @Nullable Divergence first,
    List<UnreadInput> unread,
    List<String> warnings,
    List<String> notes,
    List<Difference> aligned,
    List<SetupDifference> setup,
    @Nullable Assessment assessment) {
  /** Identical, close, different or inconclusive. */
  public Verdict verdict() {
    if (first != null) {
      return Verdict.DIFFERENT;
    }
    if (unread.stream().anyMatch(UnreadInput::isUnverified)) {
      return Verdict.INCONCLUSIVE;
    }
    return count(Verdict.CLOSE) > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
  }

  /** The unread input that may hide a difference. */
  public List<UnreadInput> unverified() {
    return unread.stream().filter(UnreadInput::isUnverified).toList();
  }

  /** The number of tensors with the given verdict. */
  public long count(Verdict verdict) {
    return tensors.stream().filter(each -> each.verdict() == verdict).count();
  }

  /** The number of tensors that both sets have. */
  public long compared() {
    return tensors.size() - count(Verdict.MISSING) - count(Verdict.EXTRA);
  }
}
