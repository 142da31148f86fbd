package dev.weir.schedule;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Runs one process's commands one at a time, in the order that a {@link SchedulePlan} chooses among
 * those that their waits allow. For one thread at a time.
 *
 * <p>After each call the host is held until the scheduler {@linkplain #isSettled has settled}. So
 * what runs next depends on the calls so far and on no clock, and a seed replays. Clocks only keep
 * a program alive that waits where no call shows it: held commands are let go when the host falls
 * quiet, and a command that seems blocked is overtaken.
 */
public final class Scheduler {
  private static final Duration QUIET = Duration.ofSeconds(3);
  private static final Duration QUIET_WITH_CALLBACKS = Duration.ofMillis(500);
  private static final Duration BLOCKED = Duration.ofMillis(250);
  private static final Duration BEHIND_HELD = Duration.ofSeconds(1);
  private static final Duration ENDLESS = Duration.ofSeconds(30);
  private static final Duration IN_THE_WAY = Duration.ofSeconds(10);

  /**
   * A host that keeps giving work may still be waiting, so a hold ends after this many quiet
   * spells.
   */
  private static final int SPELLS = 10;

  private static final Comparator<ScheduledCommand> TURN =
      Comparator.<ScheduledCommand, Boolean>comparing(task -> task.late)
          .thenComparingLong(task -> task.late ? task.rank : 0)
          .thenComparingLong(task -> task.number);

  private final SchedulePolicy policy;
  private final ScheduleLog journal;
  private final ReversalDetector reversals;
  private final Slowdown slowdown;
  private final ShrinkingTimeout quiet;
  private final ShrinkingTimeout blocked = new ShrinkingTimeout(BLOCKED);
  private final ShrinkingTimeout behindHeld = new ShrinkingTimeout(BEHIND_HELD);
  private final ShrinkingTimeout endless = new ShrinkingTimeout(ENDLESS);
  private final ShrinkingTimeout inTheWay = new ShrinkingTimeout(IN_THE_WAY);

  /** Commands and host's calls that are not finished, oldest first. */
  private final SequencedSet<ScheduledCommand> unfinished = new LinkedHashSet<>();

  /** Ready, and either prompt or needed. */
  private final NavigableSet<ScheduledCommand> due = new TreeSet<>(TURN);

  /** Ready, and held back; the longest held first. */
  private final SequencedSet<ScheduledCommand> idle = new LinkedHashSet<>();

  private final Queue<ScheduledCommand> expiring =
      new PriorityQueue<>(Comparator.comparingLong(task -> task.heldUntil));

  /** Commands that seemed blocked, and are still running. */
  private final Set<ScheduledCommand> overtaken = new HashSet<>();

  private final boolean control;

  /** In a control, the work of the polls that failed. */
  private ScheduledCommand owed = ScheduledCommand.DONE;

  private @Nullable ScheduledCommand running;
  private long given;
  private long waitedNanos;
  private long hostNanos;
  private int callbacks;
  private boolean off;

  /** Writes to the plan's journal in the name of a process. */
  public Scheduler(SchedulePlan plan, long pid) {
    // No pause of the host's own is longer than its whole run was.
    quiet = new ShrinkingTimeout(QUIET.plus(plan.usual()), plan.slowness());
    slowdown = new Slowdown(plan.kind() == SchedulePlan.Kind.ORDER ? plan.slowness() : 1);
    policy = new SchedulePolicy(plan);
    control = plan.control();
    journal = new ScheduleLog(plan.journal(), pid);
    reversals = new ReversalDetector(plan.races(), journal);
    journal.note(ScheduleLog.Fact.STARTED);
  }

  /**
   * Takes a command. {@code start} lets it go, and the caller then tells when it is {@link
   * #finish}ed.
   */
  public ScheduledCommand give(
      ScheduledCommand.Sort sort,
      CommandKey tag,
      Collection<ScheduledCommand> after,
      Runnable start) {
    var task = new ScheduledCommand(++given, tag, sort, start);
    if (off) {
      start.run();
      return ScheduledCommand.DONE;
    }
    unfinished.add(task);
    if (sort != ScheduledCommand.Sort.HOST_CALL) {
      journal.note(ScheduleLog.Fact.HELD);
      slowdown.enqueue();
      reversals.given(task);
      policy.place(task);
    }
    if (task.late) {
      expiring.add(task);
    }
    while (!expiring.isEmpty() && expiring.element().heldUntil <= given) {
      ScheduledCommand expired = expiring.remove();
      change(expired, () -> expired.late = false);
    }
    follow(task, after);
    file(task);
    waitedNanos = running == null ? 0 : waitedNanos;
    advance();
    return task;
  }

  /** The host is about to touch or free memory. */
  public void hostCalls(CommandKey tag) {
    var _ = give(ScheduledCommand.Sort.HOST_CALL, tag, List.of(), () -> {});
  }

  /** A point that is reached when all of these are. */
  public ScheduledCommand join(Collection<ScheduledCommand> tasks) {
    var point = new ScheduledCommand(given, CommandKey.NONE, ScheduledCommand.Sort.POINT, () -> {});
    List<ScheduledCommand> open = tasks.stream().filter(task -> !task.finished).distinct().toList();
    if (open.size() < 2) {
      return open.isEmpty() ? ScheduledCommand.DONE : open.getFirst();
    }
    follow(point, open);
    return point;
  }

  /** The host waits for it. */
  public void need(ScheduledCommand task) {
    slowdown.await();
    hurry(task);
  }

  private void hurry(ScheduledCommand task) {
    markNeeded(List.of(task));
    advance();
  }

  /** The host asks whether it is done. Says whether it will be, once the scheduler has settled. */
  public boolean poll(ScheduledCommand task) {
    if (!task.finished && !task.needed && policy.refusesPoll()) {
      journal.note(ScheduleLog.Fact.REFUSED);
      owed = control ? join(List.of(owed, task)) : owed;
      return false;
    }
    need(task);
    return true;
  }

  /** The host has had the answer to its poll. */
  public void polled() {
    hurry(owed);
  }

  /** The driver says that a command has begun, so it is behind no other. */
  public void seeRunning(ScheduledCommand task) {
    task.seenRunning = true;
  }

  /** A command has ended. One that had not started is let go, and holds nothing back any more. */
  public void finish(ScheduledCommand task) {
    if (task.finished) {
      return;
    }
    if (!task.started) {
      due.remove(task);
      idle.remove(task);
      unfinished.remove(task);
      start(task);
      task.sort = ScheduledCommand.Sort.POINT;
    }
    if (task.missing == 0) {
      complete(task);
    }
    advance();
  }

  /** Commands can no longer be held back: all are let go, now and from now on. */
  public void giveUp() {
    off = true;
    journal.note(ScheduleLog.Fact.UNHELD);
    List.copyOf(unfinished).forEach(this::finish);
  }

  /** A command has gone to the device without being held. */
  public void missed() {
    journal.note(ScheduleLog.Fact.UNHELD);
  }

  /** The program can be woken by a callback, so a quiet host is likely to be waiting for one. */
  public void expectCallbacks() {
    if (policy.kind != SchedulePlan.Kind.REVERSE) {
      quiet.limitTo(QUIET_WITH_CALLBACKS);
    }
  }

  /** A callback that is no command starts or ends. While it runs, it may hold up the driver. */
  public void countCallback(boolean starts) {
    callbacks += starts ? 1 : -1;
  }

  /** Whether nothing more will run until the host does something, so that the host may go on. */
  public boolean isSettled() {
    return running == null && due.isEmpty() && !slowdown.isDelaying();
  }

  /** Call every millisecond or so, with the time since the last call. */
  public void tick(long nanos) {
    if (running == null && slowdown.isDelaying()) {
      slowdown.tick(nanos);
      advance();
      return;
    }
    waitedNanos += nanos;
    if (running != null) {
      ShrinkingTimeout patience = patienceWith(running);
      if (patience.runsOut(waitedNanos)) {
        if (patience.equals(endless)) {
          journal.note(ScheduleLog.Fact.OVERRAN);
        }
        overtaken.add(running);
        running = null;
        waitedNanos = 0;
      }
    } else if (!due.isEmpty()) {
      if (inTheWay.runsOut(waitedNanos)) {
        journal.note(ScheduleLog.Fact.OVERRAN);
        run(choose());
      }
    } else if (!idle.isEmpty()) {
      hostNanos += nanos;
      if (quiet.runsOut(Math.max(waitedNanos, (hostNanos - idle.getFirst().idleSince) / SPELLS))) {
        journal.note(ScheduleLog.Fact.IDLED);
        markNeeded(unfinished);
      }
    }
    advance();
  }

  /**
   * A driver may keep more order than it was asked for, and so put a command behind one that is
   * held.
   */
  private ShrinkingTimeout patienceWith(ScheduledCommand task) {
    if (task.sort == ScheduledCommand.Sort.MAY_BLOCK || callbacks > 0) {
      return blocked;
    }
    return task.seenRunning || unfinished.getFirst().equals(task) ? endless : behindHeld;
  }

  private void advance() {
    while (running == null && !due.isEmpty() && !off && !slowdown.isDelaying()) {
      ScheduledCommand next = choose();
      if (mustWait(next)) {
        return;
      }
      run(next);
    }
  }

  private ScheduledCommand choose() {
    ScheduledCommand first = due.first();
    if (first.late && policy.generous && !idle.isEmpty()) {
      return Collections.min(List.of(first, Collections.min(idle, TURN)), TURN);
    }
    return first;
  }

  /**
   * An overtaken command may only be slow, and then the order of a race must still be the plan's. A
   * correct program has no such pair, so it never waits here.
   */
  private boolean mustWait(ScheduledCommand next) {
    if (overtaken.isEmpty()) {
      return false;
    }
    return (next.late && policy.kind == SchedulePlan.Kind.REVERSE)
        || unfinished.stream()
            .anyMatch(
                other ->
                    (other.started
                            || (other.number < next.number
                                && !other.late
                                && !next.late
                                && policy.kind == SchedulePlan.Kind.ORDER))
                        && other.tag.conflictsWith(next.tag));
  }

  private void run(ScheduledCommand task) {
    due.remove(task);
    idle.remove(task);
    waitedNanos = 0;
    running = task;
    start(task);
    if (task.sort == ScheduledCommand.Sort.HOST_CALL) {
      complete(task);
    }
  }

  private void start(ScheduledCommand task) {
    task.started = true;
    reversals.starts(task);
    task.start.run();
  }

  private void complete(ScheduledCommand task) {
    if (task.sort != ScheduledCommand.Sort.POINT) {
      // Holding these any longer would delay what is behind them, and blur which race did what.
      for (ScheduledCommand passed : reversals.ends(task, policy.reversing())) {
        change(passed, () -> passed.late = false);
      }
    }
    if (task.equals(running)) {
      slowdown.commandTook(waitedNanos);
      running = null;
      waitedNanos = 0;
    }
    overtaken.remove(task);
    unfinished.remove(task);
    var done = new ArrayDeque<>(List.of(task));
    while (!done.isEmpty()) {
      ScheduledCommand each = done.remove();
      each.finished = true;
      for (ScheduledCommand next : each.after) {
        if (--next.missing == 0 && next.sort == ScheduledCommand.Sort.POINT) {
          done.add(next);
        } else {
          file(next);
        }
      }
      each.before.clear();
      each.after.clear();
    }
  }

  private static void follow(ScheduledCommand task, Collection<ScheduledCommand> earlier) {
    for (ScheduledCommand each : earlier) {
      if (!each.finished) {
        task.before.add(each);
        each.after.add(task);
        task.missing++;
      }
    }
  }

  private void markNeeded(Collection<ScheduledCommand> tasks) {
    var open = new ArrayDeque<>(tasks);
    while (!open.isEmpty()) {
      ScheduledCommand task = open.remove();
      if (!task.needed && !task.finished) {
        change(task, () -> task.needed = true);
        open.addAll(task.before);
      }
    }
  }

  /** A task must be out of the sorted set while what sorts it changes. */
  private void change(ScheduledCommand task, Runnable change) {
    if (task.sort != ScheduledCommand.Sort.POINT) {
      due.remove(task);
      idle.remove(task);
    }
    change.run();
    file(task);
  }

  private void file(ScheduledCommand task) {
    if (task.missing > 0 || task.started || task.sort == ScheduledCommand.Sort.POINT) {
      return;
    }
    if (task.late && !task.needed) {
      task.idleSince = hostNanos;
      idle.add(task);
    } else {
      due.add(task);
    }
  }
}
