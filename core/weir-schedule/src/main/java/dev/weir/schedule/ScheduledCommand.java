package dev.weir.schedule;

import java.util.ArrayList;
import java.util.List;

/** A command in a {@link Scheduler}, or a point that is reached when some commands are done. */
public final class ScheduledCommand {
  /** Done from the start. */
  public static final ScheduledCommand DONE =
      new ScheduledCommand(0, CommandKey.NONE, Sort.POINT, () -> {});

  static {
    DONE.finished = true;
  }

  /** What it does once it is ready. */
  public enum Sort {
    /** Nothing. */
    POINT,
    /** A call of the host's, which takes no time. */
    HOST_CALL,
    /** Work that ends by itself. */
    DEVICE_WORK,
    /** Work that may wait for the host or for other work, in ways that no call shows. */
    MAY_BLOCK
  }

  final long number;
  final CommandKey tag;
  final Runnable start;
  final List<ScheduledCommand> before = new ArrayList<>(1);
  final List<ScheduledCommand> after = new ArrayList<>(1);
  Sort sort;

  /** How many of {@link #before} are not finished. */
  int missing;

  /** It runs only when it is needed, or when the task of this number is given. */
  long heldUntil;

  /** Among those that may run, the least goes first. */
  long rank;

  boolean late;
  boolean needed;
  boolean started;
  boolean seenRunning;
  boolean finished;

  /** The host's own time at which it began to be held back. */
  long idleSince;

  ScheduledCommand(long number, CommandKey tag, Sort sort, Runnable start) {
    this.number = number;
    this.tag = tag;
    this.sort = sort;
    this.start = start;
  }

  /** Whether it and all before it are done. */
  public boolean isFinished() {
    return finished;
  }
}
