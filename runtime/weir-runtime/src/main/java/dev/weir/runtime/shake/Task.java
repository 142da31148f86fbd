package dev.weir.runtime.shake;

import java.util.ArrayList;
import java.util.List;

/** A command in a {@link Scheduler}, or a point that is reached when some commands are done. */
public final class Task {
  /** Done from the start. */
  public static final Task DONE = new Task(0, Tag.NONE, Sort.POINT, () -> {});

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
  final Tag tag;
  final Runnable start;
  final List<Task> before = new ArrayList<>(1);
  final List<Task> after = new ArrayList<>(1);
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

  Task(long number, Tag tag, Sort sort, Runnable start) {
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
