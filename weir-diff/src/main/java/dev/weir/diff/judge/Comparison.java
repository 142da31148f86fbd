package dev.weir.diff.judge;

import dev.weir.diff.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How two sides compare.
 *
 * @param tensors in execution order
 * @param first null if they agree
 * @param warnings what could make the verdict mislead
 * @param notes what could explain it
 */
public record Comparison(
    List<Difference> tensors,
    @Nullable Divergence first,
    List<String> warnings,
    List<String> notes) {
  /** Identical, close or different. */
  public Verdict verdict() {
    return first != null
        ? Verdict.DIFFERENT
        : count(Verdict.CLOSE) > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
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
