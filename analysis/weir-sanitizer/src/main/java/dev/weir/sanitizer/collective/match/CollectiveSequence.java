package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.CollectiveComparer;
import dev.weir.sanitizer.collective.mismatch.LineDivergence;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.Roster;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A group's collectives. Once its ranks are out of step, no more of them are compared. */
public final class CollectiveSequence extends CallSequence {
  private final CollectiveComparer comparer;
  private long outOfStepFrom = Long.MAX_VALUE;

  /** Null while the ranks are in step, and if the mismatch is suppressed. */
  private @Nullable Mismatch cause;

  CollectiveSequence(Roster roster, JobContext context) {
    super(roster, roster.group().ranks(), context);
    comparer = new CollectiveComparer(roster.group());
  }

  CollectiveComparer comparer() {
    return comparer;
  }

  /** Where the ranks' lines diverged unnoticed, if they did shortly before these calls. */
  public @Nullable LineDivergence divergenceBefore(List<Participant> calls) {
    return comparer.divergenceBefore(calls);
  }

  @Override
  @Nullable Mismatch compare(long seq, List<Participant> calls) {
    return seq >= outOfStepFrom ? null : comparer.compare(seq, calls);
  }

  @Override
  @Nullable Mismatch settle(long seq, List<Participant> calls, @Nullable Mismatch mismatch) {
    boolean isCompared = seq < outOfStepFrom && (calls.size() > 1 || ranks().size() == 1);
    context.countMatched(isCompared ? calls.size() : 0);
    comparer.advance(seq, calls, isCompared && mismatch == null);
    if (mismatch == null) {
      return null;
    }
    Mismatch reported = context.mismatches().add(mismatch);
    if (mismatch.effect() == Mismatch.Effect.OUT_OF_STEP) {
      outOfStepFrom = seq;
      cause = reported;
    }
    return reported;
  }

  @Override
  int lookahead() {
    return CollectiveComparer.LOOKAHEAD;
  }

  @Override
  @Nullable Mismatch outOfStepAt(long seq) {
    return seq >= outOfStepFrom ? cause : null;
  }

  @Override
  public boolean isUnpaired(long seq) {
    return seq >= outOfStepFrom && cause == null;
  }
}
