package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import java.util.List;
import java.util.stream.IntStream;

/** Compares two ranks' calls from a mismatch on, to tell a skipped call from a wrong argument. */
record Shift(List<LoggedCall> one, List<LoggedCall> other) {
  /** How many later calls are looked at, and so the most skipped calls that are recognised. */
  static final int LOOKAHEAD = 16;

  /** This many agreeing calls show a shift, even if they come from different lines. */
  private static final int CONVINCING_CALLS = 3;

  static Shift between(Participant one, Participant other) {
    return new Shift(one.andFollowing(1 + LOOKAHEAD), other.andFollowing(1 + LOOKAHEAD));
  }

  Shift reversed() {
    return new Shift(other, one);
  }

  private int overlap() {
    return Math.min(one.size(), other.size());
  }

  /** Whether later calls are known, and agree as they are paired. */
  boolean laterCallsAgree() {
    return overlap() > 1
        && IntStream.range(1, overlap()).allMatch(at -> Aspect.agree(one.get(at), other.get(at)));
  }

  /** Whether later calls are paired with other operations. */
  boolean laterOperationsDiffer() {
    return IntStream.range(1, overlap()).anyMatch(at -> one.get(at).kind() != other.get(at).kind());
  }

  /**
   * The fewest of {@link #one}'s calls that {@link #other} must lack for the rest to agree, or 0.
   */
  int skippedByOther() {
    boolean agreeAsPaired = laterCallsAgree();
    // A loop also agrees with itself when it is shifted by a whole iteration. So calls that agree
    // as they are paired yield only to a shift by one that brings their lines together too.
    int most =
        !agreeAsPaired ? one.size() - 1 : Aspect.isSameCall(one.get(1), other.get(1)) ? 0 : 1;
    for (int skipped = 1; skipped <= most; skipped++) {
      List<LoggedCall> rest = one.subList(skipped, one.size());
      int length = Math.min(rest.size(), other.size());
      boolean isConvincing =
          Aspect.isSameCall(rest.getFirst(), other.getFirst())
              || (length >= CONVINCING_CALLS && !agreeAsPaired);
      if (isConvincing
          && IntStream.range(0, length).allMatch(at -> Aspect.agree(rest.get(at), other.get(at)))) {
        return skipped;
      }
    }
    return 0;
  }
}
