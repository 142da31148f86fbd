package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.ShrinkingTimeout;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Keeps one process's schedule from depending on how fast the other ranks are, and from deadlocking
 * with theirs. A collective that has started waits for ranks that may be holding their part of it.
 */
final class CollectiveWaits implements AutoCloseable {
  /** A rank that has been active this recently is taken to be on its way to the collective. */
  private static final long BUSY_NANOS = 20_000_000;

  /** Time never stops, since a busy rank may yet be waiting for this one in a loop. */
  private static final int BUSY_SLOWDOWN = 20;

  private final ShrinkingTimeout deadlockTimeout = new ShrinkingTimeout(Duration.ofSeconds(2));
  private final JobActivity job;
  private final Set<CommandBatch> unstarted = new LinkedHashSet<>();
  private int runningCollectives;
  private int runningOthers;

  CollectiveWaits(JobActivity job) {
    this.job = job;
  }

  void onEnqueued(CommandBatch batch) {
    if (batch.role == DeviceCommand.Role.COLLECTIVE) {
      unstarted.add(batch);
    }
  }

  void onStarted(CommandBatch batch) {
    unstarted.remove(batch);
    count(batch, 1);
  }

  void onFinished(CommandBatch batch) {
    count(batch, -1);
  }

  /**
   * How much of an interval counts towards the scheduler's timeouts.
   *
   * @param madeCalls whether this process made a call in it
   */
  long countedNanos(long nowNanos, long elapsedNanos, boolean madeCalls) {
    if (madeCalls || runningOthers > 0) {
      job.noteActivity(nowNanos);
    }
    boolean waitsForBusyRank =
        runningCollectives > 0 && runningOthers == 0 && job.quietNanos(nowNanos) < BUSY_NANOS;
    return waitsForBusyRank ? elapsedNanos / BUSY_SLOWDOWN : elapsedNanos;
  }

  /** The collectives to release now, because the whole job is idle and some rank waits in one. */
  List<ScheduledCommand> neededByPeers(long nowNanos) {
    if (unstarted.isEmpty()
        || !job.hasRunningCollective()
        || !deadlockTimeout.runsOut(job.quietNanos(nowNanos))) {
      return List.of();
    }
    List<ScheduledCommand> needed = unstarted.stream().map(batch -> batch.scheduled).toList();
    unstarted.clear();
    return needed;
  }

  @Override
  public void close() {
    job.countRunningCollectives(-runningCollectives);
  }

  private void count(CommandBatch batch, int change) {
    if (batch.role == DeviceCommand.Role.COLLECTIVE) {
      runningCollectives += change;
      job.countRunningCollectives(change);
    } else if (batch.role == DeviceCommand.Role.WORK) {
      runningOthers += change;
    }
  }
}
