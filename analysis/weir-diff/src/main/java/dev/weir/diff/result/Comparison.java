package dev.weir.diff.result;

import dev.weir.diff.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of comparing two tensor sets.
 *
 * @param tensors in execution order
 * @param first the first divergence, or null if the sets agree
 * @param unread all input whose values were not compared
 * @param warnings reasons why the verdict could mislead
 * @param notes facts that could explain the verdict
 */
public record Comparison(
    List<Difference> tensors,
    @Nullable Divergence first,
    List<UnreadInput> unread,
    List<String> warnings,
    List<String> notes) {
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
