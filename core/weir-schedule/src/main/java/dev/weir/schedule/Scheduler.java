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
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs one process's commands one at a time. Among the orders that their waits allow, it takes the
 * one that a {@link SchedulePlan} chooses. It is not thread-safe.
 *
 * <p>After each call, the host is paused until the scheduler {@linkplain #isQuiescent has nothing
 * more to run}. So what runs next depends only on the calls so far, and a seed can be replayed.
 *
 * <p>Timeouts serve only to keep a program alive that waits in a way that no call shows. Held
 * commands are released when the host makes no calls for a while, and a command that seems blocked
 * is overtaken.
 */
public final class Scheduler {
  private static final Duration QUIET = Duration.ofSeconds(3);
  private static final Duration QUIET_WITH_CALLBACKS = Duration.ofMillis(500);
  private static final Duration BLOCKED = Duration.ofMillis(250);
  private static final Duration BEHIND_HELD = Duration.ofSeconds(1);
  private static final Duration RUNNING = Duration.ofSeconds(30);
  private static final Duration CONFLICT = Duration.ofSeconds(10);

  /**
   * A host that keeps enqueueing work may still be waiting for a held command. So a hold ends after
   * this many times the quiet timeout.
   */
  private static final int MAX_QUIET_PERIODS = 10;

  private static final Comparator<ScheduledCommand> RUN_ORDER =
      Comparator.<ScheduledCommand, Boolean>comparing(command -> command.held)
          .thenComparingLong(command -> command.held ? command.rank : 0)
          .thenComparingLong(command -> command.number);

  private final SchedulePolicy policy;
  private final ScheduleLog log;
  private final ReversalDetector reversals;
  private final Slowdown slowdown;
  private final ShrinkingTimeout quietHostTimeout;
  private final ShrinkingTimeout blockedTimeout = new ShrinkingTimeout(BLOCKED);
  private final ShrinkingTimeout behindHeldTimeout = new ShrinkingTimeout(BEHIND_HELD);
  private final ShrinkingTimeout runningTimeout = new ShrinkingTimeout(RUNNING);
  private final ShrinkingTimeout conflictTimeout = new ShrinkingTimeout(CONFLICT);

  /** Commands and host accesses that are not finished, oldest first. */
  private final SequencedSet<ScheduledCommand> unfinished = new LinkedHashSet<>();

  /** Commands that are ready, and either not held or needed. */
  private final NavigableSet<ScheduledCommand> due = new TreeSet<>(RUN_ORDER);

  /** Commands that are ready but held, in the order in which they became so. */
  private final SequencedSet<ScheduledCommand> readyButHeld = new LinkedHashSet<>();

  private final Queue<ScheduledCommand> expiring =
      new PriorityQueue<>(Comparator.comparingLong(command -> command.heldUntil));

  /** Commands that seemed blocked, and are still running. */
  private final Set<ScheduledCommand> overtaken = new HashSet<>();

  private final boolean control;

  /** In a control run, the work of the queries that were answered false. */
  private ScheduledCommand refusedWork = ScheduledCommand.DONE;

  private @Nullable ScheduledCommand running;
  private long lastNumber;
  private long waitedNanos;
  private long hostNanos;
  private int callbacks;
  private boolean disabled;

  /** A scheduler that logs its facts under a process's id. */
  public Scheduler(SchedulePlan plan, long pid) {
    this(plan, pid, null);
  }

  /**
   * A scheduler for a device on which most work goes to a default stream.
   *
   * @param isDefaultStream tests a {@link CommandKey#stream}; null if the device has no such stream
   */
  public Scheduler(SchedulePlan plan, long pid, @Nullable IntPredicate isDefaultStream) {
    // No pause of the host's own is longer than its whole run was.
    quietHostTimeout = new ShrinkingTimeout(QUIET.plus(plan.baselineDuration()), plan.slowness());
    slowdown = new Slowdown(plan.kind() == SchedulePlan.Kind.ORDER ? plan.slowness() : 1);
    policy = new SchedulePolicy(plan, isDefaultStream);
    control = plan.control();
    log = new ScheduleLog(plan.logFile(), pid);
    reversals = new ReversalDetector(plan.races(), log);
    log.note(ScheduleLog.Fact.STARTED);
  }

  /**
   * Adds a command. The scheduler runs {@code start} to release it, and the caller must then call
   * {@link #finish} when it ends.
   */
  public ScheduledCommand enqueue(
      ScheduledCommand.Behavior behavior,
      CommandKey key,
      Collection<ScheduledCommand> after,
      Runnable start) {
    var command = new ScheduledCommand(++lastNumber, key, behavior, start);
    if (disabled) {
      start.run();
      return ScheduledCommand.DONE;
    }
    unfinished.add(command);
    if (behavior != ScheduledCommand.Behavior.HOST_CALL) {
      log.note(ScheduleLog.Fact.HELD);
      slowdown.enqueue();
      reversals.enqueued(command);
      policy.assignHold(command);
    }
    if (command.held) {
      expiring.add(command);
    }
    while (!expiring.isEmpty() && expiring.element().heldUntil <= lastNumber) {
      ScheduledCommand expired = expiring.remove();
      reclassify(expired, () -> expired.held = false);
    }
    addPredecessors(command, after);
    classify(command);
    waitedNanos = running == null ? 0 : waitedNanos;
    advance();
    return command;
  }

  /** The host is about to access or free memory. */
  public void hostAccess(CommandKey key) {
    var _ = enqueue(ScheduledCommand.Behavior.HOST_CALL, key, List.of(), () -> {});
  }

  /** A join point, which is reached when all of these are finished. */
  public ScheduledCommand join(Collection<ScheduledCommand> commands) {
    var point =
        new ScheduledCommand(
            lastNumber, CommandKey.NONE, ScheduledCommand.Behavior.POINT, () -> {});
    List<ScheduledCommand> open =
        commands.stream().filter(command -> !command.finished).distinct().toList();
    if (open.size() < 2) {
      return open.isEmpty() ? ScheduledCommand.DONE : open.getFirst();
    }
    addPredecessors(point, open);
    return point;
  }

  /** The host waits for a command, so that it and its predecessors must run. */
  public void hostWaitsFor(ScheduledCommand command) {
    slowdown.await();
    runNeeded(command);
  }

  private void runNeeded(ScheduledCommand command) {
    markNeeded(List.of(command));
    advance();
  }

  /**
   * The host queries a command. Returns whether it will be done once the scheduler has nothing more
   * to run.
   */
  public boolean poll(ScheduledCommand command) {
    if (!command.finished && !command.needed && policy.refusesPoll()) {
      log.note(ScheduleLog.Fact.REFUSED);
      refusedWork = control ? join(List.of(refusedWork, command)) : refusedWork;
      return false;
    }
    hostWaitsFor(command);
    return true;
  }

  /** The host has received the answer to its query. */
  public void polled() {
    runNeeded(refusedWork);
  }

  /** The driver reports that a command has started, so it is not stuck behind another. */
  public void markRunning(ScheduledCommand command) {
    command.seenRunning = true;
  }

  /**
   * A command has ended. If it had not started, it is released, and no longer blocks its
   * successors.
   */
  public void finish(ScheduledCommand command) {
    if (command.finished) {
      return;
    }
    if (!command.started) {
      due.remove(command);
      readyButHeld.remove(command);
      unfinished.remove(command);
      start(command);
      command.behavior = ScheduledCommand.Behavior.POINT;
    }
    if (command.unfinishedPredecessors == 0) {
      complete(command);
    }
    advance();
  }

  /**
   * Stops scheduling, because commands cannot be held. It releases all of them, and every later one
   * at once.
   */
  public void stopHolding() {
    disabled = true;
    log.note(ScheduleLog.Fact.UNHELD);
    List.copyOf(unfinished).forEach(this::finish);
  }

  /** A command has gone to the device without being held. */
  public void noteUnheldCommand() {
    log.note(ScheduleLog.Fact.UNHELD);
  }

  /** The program can be woken by a callback, so a quiet host is likely to be waiting for one. */
  public void expectCallbacks() {
    if (policy.kind != SchedulePlan.Kind.REVERSE) {
      quietHostTimeout.limitTo(QUIET_WITH_CALLBACKS);
    }
  }

  /** A callback that is not a command starts or ends. While it runs, it may block the driver. */
  public void countCallback(boolean starts) {
    callbacks += starts ? 1 : -1;
  }

  /** Whether nothing more will run until the host does something, so that the host may go on. */
  public boolean isQuiescent() {
    return running == null && due.isEmpty() && !slowdown.isDelaying();
  }

  /** Advances the timeouts. Call it about every millisecond, with the time since the last call. */
  public void advanceTime(long nanos) {
    if (running == null && slowdown.isDelaying()) {
      slowdown.advanceTime(nanos);
      advance();
      return;
    }
    waitedNanos += nanos;
    if (running != null) {
      ShrinkingTimeout timeout = timeoutFor(running);
      if (timeout.runsOut(waitedNanos)) {
        if (timeout.equals(runningTimeout)) {
          log.note(ScheduleLog.Fact.OVERRAN);
        }
        overtaken.add(running);
        running = null;
        waitedNanos = 0;
      }
    } else if (!due.isEmpty()) {
      if (conflictTimeout.runsOut(waitedNanos)) {
        log.note(ScheduleLog.Fact.OVERRAN);
        run(choose());
      }
    } else if (!readyButHeld.isEmpty()) {
      hostNanos += nanos;
      if (quietHostTimeout.runsOut(
          Math.max(
              waitedNanos, (hostNanos - readyButHeld.getFirst().idleSince) / MAX_QUIET_PERIODS))) {
        log.note(ScheduleLog.Fact.IDLED);
        markNeeded(unfinished);
      }
    }
    advance();
  }

  /**
   * A driver may add order that it was not asked for, and so put a command behind one that is held.
   * Such a command gets a shorter timeout than one that is known to be running.
   */
  private ShrinkingTimeout timeoutFor(ScheduledCommand command) {
    if (command.behavior == ScheduledCommand.Behavior.MAY_BLOCK || callbacks > 0) {
      return blockedTimeout;
    }
    return command.seenRunning || unfinished.getFirst().equals(command)
        ? runningTimeout
        : behindHeldTimeout;
  }

  private void advance() {
    while (running == null && !due.isEmpty() && !disabled && !slowdown.isDelaying()) {
      ScheduledCommand next = choose();
      if (mustWait(next)) {
        return;
      }
      run(next);
    }
  }

  private ScheduledCommand choose() {
    ScheduledCommand first = due.first();
    if (first.held && policy.releasesUnneeded && !readyButHeld.isEmpty()) {
      return Collections.min(List.of(first, Collections.min(readyButHeld, RUN_ORDER)), RUN_ORDER);
    }
    return first;
  }

  /**
   * An overtaken command may only be slow, and a race with it must still run in the plan's order. A
   * correct program has no such pair, so it never waits here.
   */
  private boolean mustWait(ScheduledCommand next) {
    if (overtaken.isEmpty()) {
      return false;
    }
    return (next.held && policy.kind == SchedulePlan.Kind.REVERSE)
        || unfinished.stream()
            .anyMatch(
                other ->
                    (other.started
                            || (other.number < next.number
                                && !other.held
                                && !next.held
                                && policy.kind == SchedulePlan.Kind.ORDER))
                        && other.key.conflictsWith(next.key));
  }

  private void run(ScheduledCommand command) {
    due.remove(command);
    readyButHeld.remove(command);
    waitedNanos = 0;
    running = command;
    start(command);
    if (command.behavior == ScheduledCommand.Behavior.HOST_CALL) {
      complete(command);
    }
  }

  private void start(ScheduledCommand command) {
    command.started = true;
    reversals.starts(command);
    command.start.run();
  }

  private void complete(ScheduledCommand command) {
    if (command.behavior != ScheduledCommand.Behavior.POINT) {
      // Holding these any longer would delay their successors, and make it unclear which race had
      // which effect.
      for (ScheduledCommand passed : reversals.ends(command, policy.reversing())) {
        reclassify(passed, () -> passed.held = false);
      }
    }
    if (command.equals(running)) {
      slowdown.commandTook(waitedNanos);
      running = null;
      waitedNanos = 0;
    }
    overtaken.remove(command);
    unfinished.remove(command);
    var done = new ArrayDeque<>(List.of(command));
    while (!done.isEmpty()) {
      ScheduledCommand each = done.remove();
      each.finished = true;
      for (ScheduledCommand next : each.successors) {
        if (--next.unfinishedPredecessors == 0
            && next.behavior == ScheduledCommand.Behavior.POINT) {
          done.add(next);
        } else {
          classify(next);
        }
      }
      each.predecessors.clear();
      each.successors.clear();
    }
  }

  private static void addPredecessors(
      ScheduledCommand command, Collection<ScheduledCommand> earlier) {
    for (ScheduledCommand each : earlier) {
      if (!each.finished) {
        command.predecessors.add(each);
        each.successors.add(command);
        command.unfinishedPredecessors++;
      }
    }
  }

  private void markNeeded(Collection<ScheduledCommand> commands) {
    var open = new ArrayDeque<>(commands);
    while (!open.isEmpty()) {
      ScheduledCommand command = open.remove();
      if (!command.needed && !command.finished) {
        reclassify(command, () -> command.needed = true);
        open.addAll(command.predecessors);
      }
    }
  }

  /** Applies a change to a command. It must be out of the sorted set while its sort key changes. */
  private void reclassify(ScheduledCommand command, Runnable change) {
    if (command.behavior != ScheduledCommand.Behavior.POINT) {
      due.remove(command);
      readyButHeld.remove(command);
    }
    change.run();
    classify(command);
  }

  private void classify(ScheduledCommand command) {
    if (command.unfinishedPredecessors > 0
        || command.started
        || command.behavior == ScheduledCommand.Behavior.POINT) {
      return;
    }
    if (command.held && !command.needed) {
      command.idleSince = hostNanos;
      readyButHeld.add(command);
    } else {
      due.add(command);
    }
  }
}
