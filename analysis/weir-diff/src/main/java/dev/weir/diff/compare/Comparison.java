package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How two sides compare.
 *
 * @param tensors in execution order
 * @param first null if they agree
 * @param passedOver all whose values were not compared
 * @param warnings what could make the verdict mislead
 * @param notes what could explain it
 */
public record Comparison(
    List<Difference> tensors,
    @Nullable Divergence first,
    List<UnreadInput> passedOver,
    List<String> warnings,
    List<String> notes) {
  /** Identical, close, different or inconclusive. */
  public Verdict verdict() {
    if (first != null) {
      return Verdict.DIFFERENT;
    }
    if (passedOver.stream().anyMatch(UnreadInput::isDoubt)) {
      return Verdict.INCONCLUSIVE;
    }
    return count(Verdict.CLOSE) > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
  }

  /** What was passed over, and may hide a difference. */
  public List<UnreadInput> doubts() {
    return passedOver.stream().filter(UnreadInput::isDoubt).toList();
  }

  /** How many tensors have a verdict. */
  public long count(Verdict verdict) {
    return tensors.stream().filter(each -> each.verdict() == verdict).count();
  }

  /** How many have a partner. */
  public long compared() {
    return tensors.size() - count(Verdict.MISSING) - count(Verdict.EXTRA);
  }
}
