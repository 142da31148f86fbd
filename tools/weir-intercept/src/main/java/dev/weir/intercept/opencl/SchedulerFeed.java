package dev.weir.intercept.opencl;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.CommandKeys;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Puts one process's held commands in a {@link Scheduler}'s hands. What each must follow is read
 * from the trace as that is written. The driver has the program's own wait lists too, so a gate
 * that opens too soon can break no order of the program's.
 */
final class SchedulerFeed {
  /** What a queue has been given that may not be done. In order, that is only its last command. */
  private record Given(boolean inOrder, List<ScheduledCommand> tasks) {}

  /** A command of the trace that may yet turn out to have a gate. */
  private record Written(TraceEvent.Launch launch, CommandKey tag, List<ScheduledCommand> after) {}

  private final Scheduler scheduler;
  private final LongConsumer gates;
  private final CommandKeys tags = new CommandKeys();
  private final Map<String, Given> queues = new HashMap<>();
  private final Map<String, ScheduledCommand> events = new HashMap<>();
  private final Map<Long, ScheduledCommand> unfinished = new HashMap<>();

  /** Events that the host waits for, whose commands still wait for a user event. */
  private final Set<String> awaited = new HashSet<>();

  /** The latest tags, among which are those of a command buffer's parts. */
  private final List<CommandKey> ungated = new ArrayList<>();

  private final List<Long> paused = new ArrayList<>();
  private @Nullable Written last;
  private long lastTick = System.nanoTime();

  SchedulerFeed(Scheduler scheduler, LongConsumer gates) {
    this.scheduler = scheduler;
    this.gates = gates;
  }

  void hear(TraceEvent event) {
    CommandKey tag = tags.hear(event);
    switch (event) {
      case TraceEvent.StreamCreate made ->
          queues.put(
              made.stream(), new Given(made.kind() != StreamKind.UNORDERED, new ArrayList<>()));
      case TraceEvent.StreamDestroy ended -> queues.remove(ended.stream());
      case TraceEvent.EventDestroy ended -> {
        events.remove(ended.event());
        awaited.remove(ended.event());
      }
      case TraceEvent.EventRecord mark -> events.put(mark.event(), all(mark.stream()));
      case TraceEvent.Launch launch -> write(launch, Objects.requireNonNull(tag));
      case TraceEvent.Free _, TraceEvent.HostAccess _ ->
          scheduler.hostCalls(Objects.requireNonNull(tag));
      default -> {}
    }
  }

  /** The command that was just written has a gate, which {@code start} opens. */
  void give(
      CallDispatcher.Entry entry,
      EnqueuedCommand command,
      List<MemoryEffects> works,
      Runnable start) {
    Written written = Objects.requireNonNull(last);
    if (entry.gate() == 0) {
      ungated.clear();
      scheduler.missed();
      start.run();
      return;
    }
    boolean isSequence = !works.contains(command.work);
    List<CommandKey> parts =
        ungated.subList(
            Math.max(0, ungated.size() - 1 - (isSequence ? works.size() : 0)), ungated.size() - 1);
    boolean isHostCode =
        command.work.callsBack || command.work.name.equals("clEnqueueNativeKernel");
    if (isHostCode) {
      expectCallbacks();
    }
    ScheduledCommand task =
        scheduler.give(
            isHostCode ? ScheduledCommand.Sort.MAY_BLOCK : ScheduledCommand.Sort.DEVICE_WORK,
            written.tag.with(parts),
            written.after,
            start);
    ungated.clear();
    unfinished.put(entry.ticket(), task);
    place(written.launch, task);
    if (entry.blocks()) {
      scheduler.need(task);
    }
  }

  void seeRunning(long ticket) {
    Optional.ofNullable(unfinished.get(ticket)).ifPresent(scheduler::seeRunning);
  }

  void finish(CallDispatcher.Entry entry) {
    ScheduledCommand task = unfinished.remove(entry.ticket());
    if (task != null) {
      scheduler.finish(task);
    }
  }

  void need(EventObject event) {
    if (event.written) {
      scheduler.need(events.getOrDefault(event.id, ScheduledCommand.DONE));
    } else {
      awaited.add(event.id);
    }
  }

  void need(QueueObject queue) {
    queue.unwritten.forEach(this::need);
    scheduler.need(all(queue.id));
  }

  /** A thread waits at a gate until the schedule has settled. */
  void pause(long gate, @Nullable EventObject polled) {
    if (polled != null) {
      var _ = scheduler.poll(events.getOrDefault(polled.id, ScheduledCommand.DONE));
    } else {
      scheduler.polled();
    }
    paused.add(gate);
  }

  void expectCallbacks() {
    scheduler.expectCallbacks();
  }

  void countCallback(boolean starts) {
    scheduler.countCallback(starts);
  }

  void giveUp() {
    scheduler.giveUp();
  }

  /** Call when every record that has arrived has been read. */
  void tick() {
    long now = System.nanoTime();
    scheduler.tick(now - lastTick);
    lastTick = now;
    if (scheduler.isSettled()) {
      paused.forEach(gates::accept);
      paused.clear();
    }
  }

  /** Until it is given a gate, it is a marker: a point that is reached with what it follows. */
  private void write(TraceEvent.Launch launch, CommandKey tag) {
    var after = new ArrayList<ScheduledCommand>();
    launch.waits().forEach(event -> after.add(events.getOrDefault(event, ScheduledCommand.DONE)));
    Given given = queues.get(launch.stream());
    if (given != null && given.inOrder) {
      after.addAll(given.tasks);
    }
    last = new Written(launch, tag, after);
    ungated.add(tag);
    place(launch, scheduler.join(after));
  }

  private void place(TraceEvent.Launch launch, ScheduledCommand task) {
    Given given = queues.get(launch.stream());
    if (given != null) {
      if (given.inOrder) {
        given.tasks.clear();
      } else if (Integer.bitCount(given.tasks.size()) == 1) {
        given.tasks.removeIf(ScheduledCommand::isFinished);
      }
      given.tasks.add(task);
    }
    if (launch.signals() != null) {
      events.put(launch.signals(), task);
      if (awaited.contains(launch.signals())) {
        scheduler.need(task);
      }
    }
  }

  private ScheduledCommand all(String queue) {
    Given given = queues.get(queue);
    if (given == null) {
      return ScheduledCommand.DONE;
    }
    ScheduledCommand all = scheduler.join(given.tasks);
    given.tasks.clear();
    given.tasks.add(all);
    return all;
  }
}
