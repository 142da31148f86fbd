package dev.weir.sanitizer.collective.rank;

import dev.weir.trace.RankEvent.Stall;
import dev.weir.trace.RankEvent.ThreadState;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a process waits for: its last stall, and its calls that failed. */
public final class ProcessWaits {
  /** A program that makes this many calls after a failure has recovered from it. */
  private static final int RECOVERY_CALLS = 16;

  private static final Set<String> MAIN_THREADS = Set.of("MainThread", "main");

  private final List<Long> failedCalls = new ArrayList<>();
  private List<ThreadState> threads = List.of();
  private boolean isStalled;
  private int callsSinceFailure;
  private boolean onlyListenersFailed;

  /** Whether a thread is the main one. While that runs, the program is making progress. */
  public static boolean isMain(@Nullable String thread) {
    return thread != null && MAIN_THREADS.contains(thread);
  }

  /** Notes a stall. */
  public void stall(Stall stall) {
    threads = stall.threads();
    isStalled = true;
  }

  /** Notes that the last stall is over. */
  public void resume() {
    isStalled = false;
  }

  /** Notes that the process has entered a call, which shows that it got past its last stall. */
  public void enter() {
    isStalled = false;
    threads = List.of();
    if (!failedCalls.isEmpty() && ++callsSinceFailure > RECOVERY_CALLS) {
      failedCalls.clear();
    }
  }

  /**
   * Notes a call that failed after it had reached the backend.
   *
   * @param isListener whether it is a receive of a thread other than the main one
   */
  public void fail(long call, boolean isListener) {
    onlyListenersFailed = isListener && (onlyListenersFailed || failedCalls.isEmpty());
    callsSinceFailure = 0;
    if (failedCalls.size() < RECOVERY_CALLS) {
      failedCalls.add(call);
    }
  }

  /** Whether the last stall still holds. */
  public boolean isStalled() {
    return isStalled;
  }

  /** The threads at the last stall, unless a call has been entered since. */
  public List<ThreadState> threads() {
    return threads;
  }

  /** The first calls that failed, unless the program has recovered. */
  public List<Long> failedCalls() {
    return failedCalls;
  }

  /** Whether all the calls that failed are receives of threads other than the main one. */
  public boolean onlyListenersFailed() {
    return onlyListenersFailed;
  }

  /** Whether the process has entered a call since its last failure. */
  public boolean hasGoneOn() {
    return callsSinceFailure > 0;
  }
}
