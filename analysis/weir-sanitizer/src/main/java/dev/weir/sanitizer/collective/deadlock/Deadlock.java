package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.mismatch.LineDivergence;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The calls and ranks of one deadlock.
 *
 * @param waiting the calls in its cycle, or those that wait directly for the absent ranks
 * @param absent the ranks that left and never entered the awaited call; empty for a cycle
 * @param behind the calls of other ranks that are stuck because of it
 */
record Deadlock(List<Waiters> waiting, List<Absentee> absent, List<Waiters> behind) {
  /**
   * Calls that wait for the same ranks in one slot.
   *
   * @param divergence where the lines of the group's ranks diverged unnoticed, if they did
   */
  record Waiters(
      List<Participant> calls, List<Integer> awaited, @Nullable LineDivergence divergence) {}

  /**
   * A rank that never entered an awaited call.
   *
   * @param departure where it left, or null if its trace is a snapshot
   */
  record Absentee(int rank, RankProcess process, @Nullable CollectiveCall departure) {}

  /** The number of each process's call, or of its last one if it is absent. */
  Map<RankProcess, Long> calls() {
    var calls = new LinkedHashMap<RankProcess, Long>();
    absent.forEach(each -> calls.put(each.process, each.process.log().lastNumber()));
    waiting.stream()
        .flatMap(waiters -> waiters.calls.stream())
        .forEach(each -> calls.put(each.process(), each.call().number()));
    return calls;
  }
}
