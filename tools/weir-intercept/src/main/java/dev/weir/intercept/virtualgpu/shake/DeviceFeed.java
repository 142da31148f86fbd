package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.LongConsumer;
import java.util.function.Predicate;

/**
 * Hands the commands of one process's virtual GPUs to shake's {@link Scheduler}. Their order comes
 * from the device, so a mistake in the trace cannot make a schedule illegal.
 *
 * <p>The hook traces an operator only after it has run. So a command stays pending until its scope
 * ends, and is then scheduled under the key of its launch. One that is needed sooner has no key.
 */
final class DeviceFeed implements AutoCloseable {
  /** An operator may wait for its own commands in a way that the device does not see. */
  private static final long MAX_PENDING_NANOS = 5_000_000_000L;

  private final Scheduler scheduler;
  private final LongConsumer gates;
  private final CommandLabels labels = new CommandLabels();
  private final Snapshots snapshots;
  private final CollectiveWaits collectives;

  // These three hold unfinished commands, by their serial numbers.
  private final SequencedMap<Long, DeviceCommand> pending = new LinkedHashMap<>();
  private final Map<Long, ScheduledCommand> scheduled = new HashMap<>();
  private final Map<Long, CommandBatch> batches = new HashMap<>();

  private final List<Long> pausedThreads = new ArrayList<>();
  private long lastTickNanos;
  private long lastCallNanos;

  DeviceFeed(SchedulePlan plan, long pid, LongConsumer gates, JobActivity job, long nowNanos) {
    this.gates = gates;
    scheduler = new Scheduler(plan, pid, labels::isDefaultStream);
    snapshots = new Snapshots(gates);
    collectives = new CollectiveWaits(job);
    lastTickNanos = nowNanos;
    lastCallNanos = nowNanos;
    job.noteActivity(nowNanos);
  }

  void onEnqueued(DeviceCommand command) {
    pending.put(command.serial(), command);
  }

  void onTraceEvent(TraceEvent event, long scope, long label) {
    CommandKey hostKey = labels.accept(event, scope, label);
    if (hostKey != null) {
      scheduler.hostAccess(hostKey);
    }
  }

  void onScopeEnd(long scope) {
    boolean ranEarly = labels.hasCommands(scope);
    schedulePending(command -> command.scope() == scope);
    List<CommandKey> launches = labels.close(scope);
    if (ranEarly) {
      // An operator such as `item` has run already, and may have overtaken a held command.
      launches.forEach(scheduler::hostAccess);
    }
  }

  void onFinished(long serial) {
    // A marker may end while it is pending, since it is not held.
    pending.remove(serial);
    scheduled.remove(serial);
    CommandBatch batch = batches.remove(serial);
    if (batch != null && --batch.unfinishedCommands == 0) {
      snapshots.onFinished(batch);
      collectives.onFinished(batch);
      scheduler.finish(batch.scheduled);
    }
  }

  void onHostWait(long serial) {
    scheduler.hostWaitsFor(scheduledNow(serial));
  }

  /** The process is about to end, and other ranks or its dumps may need what it holds. */
  void onDrain() {
    schedulePending(_ -> true);
    scheduler.hostWaitsFor(scheduler.join(scheduled.values()));
  }

  void onSnapshot(long gate, long address, long bytes) {
    schedulePending(_ -> false);
    snapshots.request(gate, address, bytes);
  }

  /**
   * A thread waits at a gate until the scheduler has nothing more to start.
   *
   * @param polled the command that it is about to query, or 0
   */
  void onPause(long gate, long polled) {
    ScheduledCommand command = scheduledNow(polled);
    if (polled != 0) {
      var _ = scheduler.poll(command);
    } else {
      scheduler.polled();
    }
    pausedThreads.add(gate);
  }

  /**
   * Call whenever every record that has arrived has been read.
   *
   * @param madeCalls whether any has arrived since the last call
   */
  void tick(long nowNanos, boolean madeCalls) {
    lastCallNanos = madeCalls ? nowNanos : lastCallNanos;
    if (nowNanos - lastCallNanos > MAX_PENDING_NANOS) {
      schedulePending(_ -> true);
    }
    scheduler.advanceTime(collectives.countedNanos(nowNanos, nowNanos - lastTickNanos, madeCalls));
    lastTickNanos = nowNanos;
    collectives.neededByPeers(nowNanos).forEach(scheduler::hostWaitsFor);
    if (scheduler.isQuiescent()) {
      pausedThreads.forEach(gates::accept);
      pausedThreads.clear();
    }
  }

  @Override
  public void close() {
    collectives.close();
  }

  private ScheduledCommand scheduledNow(long serial) {
    schedulePending(command -> command.serial() == serial);
    return scheduled.getOrDefault(serial, ScheduledCommand.DONE);
  }

  /** Schedules the wanted commands, those outside any scope, and all that either kind follows. */
  private void schedulePending(Predicate<DeviceCommand> wanted) {
    var chosen = new ArrayDeque<DeviceCommand>();
    var predecessors = new HashSet<Long>();
    for (DeviceCommand command : pending.sequencedValues().reversed()) {
      if (command.scope() == DeviceCommand.NO_SCOPE
          || wanted.test(command)
          || predecessors.contains(command.serial())) {
        chosen.addFirst(command);
        predecessors.addAll(command.after());
      }
    }
    while (!chosen.isEmpty()) {
      schedule(takeBatch(chosen));
    }
  }

  private List<DeviceCommand> takeBatch(Deque<DeviceCommand> from) {
    var commands = new ArrayList<DeviceCommand>();
    do {
      commands.add(from.removeFirst());
      pending.remove(commands.getLast().serial());
    } while (!from.isEmpty() && from.getFirst().continues(commands.getLast()));
    return commands;
  }

  private void schedule(List<DeviceCommand> commands) {
    DeviceCommand first = commands.getFirst();
    List<ScheduledCommand> after =
        commands.stream()
            .flatMap(command -> command.after().stream())
            .map(serial -> scheduled.getOrDefault(serial, ScheduledCommand.DONE))
            .toList();
    if (first.role() == DeviceCommand.Role.MARKER) {
      scheduled.put(first.serial(), scheduler.join(after));
      return;
    }
    if (first.role() == DeviceCommand.Role.HOST_CODE) {
      scheduler.expectCallbacks();
    }
    CommandBatch batch = labels.batchOf(commands);
    snapshots.onEnqueued(batch);
    collectives.onEnqueued(batch);
    batch.scheduled =
        scheduler.enqueue(
            first.role() == DeviceCommand.Role.WORK
                ? ScheduledCommand.Behavior.DEVICE_WORK
                : ScheduledCommand.Behavior.MAY_BLOCK,
            batch.key,
            after,
            () -> start(batch, commands));
    // The device adds no order of its own, so a released command is never stuck behind a held one.
    scheduler.markRunning(batch.scheduled);
    for (DeviceCommand command : commands) {
      scheduled.put(command.serial(), batch.scheduled);
      batches.put(command.serial(), batch);
    }
  }

  private void start(CommandBatch batch, List<DeviceCommand> commands) {
    snapshots.beforeStart(batch);
    collectives.onStarted(batch);
    commands.forEach(command -> gates.accept(command.serial()));
  }
}
