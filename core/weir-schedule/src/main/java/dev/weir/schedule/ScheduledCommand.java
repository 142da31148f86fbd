package dev.weir.schedule;

import java.util.ArrayList;
import java.util.List;

/**
 * A command in a {@link Scheduler}, or a join point that is reached when some commands are done.
 */
public final class ScheduledCommand {
  /** Done from the start. */
  public static final ScheduledCommand DONE =
      new ScheduledCommand(0, CommandKey.NONE, Behavior.POINT, () -> {});

  static {
    DONE.finished = true;
  }

  /** What it does once it is ready. */
  public enum Behavior {
    /** Nothing: it is a join point. */
    POINT,
    /** A host access or a free, which takes no time. */
    HOST_CALL,
    /** Work that ends by itself. */
    DEVICE_WORK,
    /** Work that may wait for the host or for other work, in ways that no call shows. */
    MAY_BLOCK
  }

  final long number;
  final CommandKey key;
  final Runnable start;
  final List<ScheduledCommand> predecessors = new ArrayList<>(1);
  final List<ScheduledCommand> successors = new ArrayList<>(1);
  Behavior behavior;

  int unfinishedPredecessors;

  /**
   * While it is held, it runs only when it is needed, or when the command with this number is
   * enqueued.
   */
  long heldUntil;

  /** Among the held commands that may run, the one with the lowest rank goes first. */
  long rank;

  boolean held;
  boolean needed;
  boolean started;
  boolean seenRunning;
  boolean finished;

  /** The host's idle time at the moment when this became ready and held. */
  long idleSince;

  ScheduledCommand(long number, CommandKey key, Behavior behavior, Runnable start) {
    this.number = number;
    this.key = key;
    this.behavior = behavior;
    this.start = start;
  }

  /** Whether it and all its predecessors are done. */
  public boolean isFinished() {
    return finished;
  }
}
