package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.rank.ProcessWaits;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.trace.RankEvent.ThreadState;
import java.util.ArrayList;
import java.util.List;

/** Decides which waits keep a process from entering another call. */
final class BlockedThreads {
  private BlockedThreads() {}

  /**
   * For each thread that could enter a call, the calls that it waits for. It is empty if the
   * process is free to go on.
   *
   * <p>The end of a job disturbs its waits: when one rank is stopped or times out, its peers' calls
   * fail. So a process that has ended counts as waiting for the calls that failed.
   *
   * @param othersMayAct whether a timed wait, or a running thread besides the main one, frees it
   * @param trustsResumed whether a stall that ended with no failure and no later call still counts
   */
  static List<List<Long>> of(RankProcess process, boolean othersMayAct, boolean trustsResumed) {
    ProcessWaits waits = process.waits();
    if (process.isCut()) {
      return List.of();
    }
    List<List<Long>> stalled =
        waits.isStalled()
            ? blocked(waits.threads(), othersMayAct || process.hasEndedNormally())
            : List.of();
    if (!stalled.isEmpty() || !process.hasEnded()) {
      return stalled;
    }
    if (!waits.failedCalls().isEmpty()) {
      return isHandled(process) ? List.of() : List.of(waits.failedCalls());
    }
    return trustsResumed ? blocked(waits.threads(), true) : List.of();
  }

  /**
   * Whether the program expected its failure, and ended well. It went on, or had set a timeout, or
   * had left a thread in a receive that its main thread did not wait for.
   */
  private static boolean isHandled(RankProcess process) {
    ProcessWaits waits = process.waits();
    return process.hasEndedNormally()
        && (waits.hasGoneOn()
            || (waits.onlyListenersFailed() && blocked(waits.threads(), false).isEmpty())
            || waits.threads().stream().anyMatch(ThreadState::timed));
  }

  private static List<List<Long>> blocked(List<ThreadState> threads, boolean othersMayAct) {
    var blocked = new ArrayList<List<Long>>();
    for (ThreadState thread : threads) {
      if (thread.idle()) {
        continue;
      }
      if (!thread.waits().isEmpty() && !(thread.timed() && othersMayAct)) {
        blocked.add(thread.waits());
      } else if (othersMayAct || ProcessWaits.isMain(thread.thread())) {
        return List.of();
      }
    }
    return blocked;
  }
}
