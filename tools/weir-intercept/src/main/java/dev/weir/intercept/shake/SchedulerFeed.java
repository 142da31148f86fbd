package dev.weir.intercept.shake;

import dev.weir.intercept.translate.PendingCall;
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
 * Hands one process's gated commands to shake's {@link Scheduler}. It reads each command's
 * predecessors from the trace as that is emitted, so it knows no API. The driver has the program's
 * own wait lists too, so a gate that opens too soon cannot break the program's order.
 */
public final class SchedulerFeed {
  /** A stream's commands that may not be finished. On an in-order stream that is only the last. */
  private record StreamTail(boolean inOrder, List<ScheduledCommand> commands) {}

  /** A launch in the trace that may yet turn out to have a gate. */
  private record EmittedLaunch(
      TraceEvent.Launch launch, CommandKey key, List<ScheduledCommand> predecessors) {}

  private final Scheduler scheduler;
  private final LongConsumer gates;
  private final CommandKeys keys = new CommandKeys();
  private final Map<String, StreamTail> streams = new HashMap<>();
  private final Map<String, ScheduledCommand> events = new HashMap<>();
  private final Map<Long, ScheduledCommand> unfinishedByCallId = new HashMap<>();

  /** Events that the host waits for, and whose commands are not yet in the trace. */
  private final Set<String> awaited = new HashSet<>();

  /**
   * The keys since the last gated command, among which are those of a recorded sequence's parts.
   */
  private final List<CommandKey> ungated = new ArrayList<>();

  private final List<Long> pausedThreads = new ArrayList<>();
  private @Nullable EmittedLaunch last;
  private long lastTick = System.nanoTime();

  /** {@code gates} opens the gate of a paused thread. */
  public SchedulerFeed(Scheduler scheduler, LongConsumer gates) {
    this.scheduler = scheduler;
    this.gates = gates;
  }

  /** Takes every event of the trace, as it is emitted. */
  public void onEvent(TraceEvent event) {
    CommandKey key = keys.keyOf(event);
    switch (event) {
      case TraceEvent.StreamCreate created ->
          streams.put(
              created.stream(),
              new StreamTail(created.kind() != StreamKind.UNORDERED, new ArrayList<>()));
      case TraceEvent.StreamDestroy destroyed -> streams.remove(destroyed.stream());
      case TraceEvent.EventDestroy destroyed -> {
        events.remove(destroyed.event());
        awaited.remove(destroyed.event());
      }
      case TraceEvent.EventRecord recorded ->
          events.put(recorded.event(), joinAll(recorded.stream()));
      case TraceEvent.Launch launch -> onLaunch(launch, Objects.requireNonNull(key));
      case TraceEvent.Free _, TraceEvent.HostAccess _ ->
          scheduler.hostAccess(Objects.requireNonNull(key));
      default -> {}
    }
  }

  /**
   * Schedules the launch that was just emitted.
   *
   * @param parts how many of the launches before it run behind the same gate, as the commands of a
   *     recorded sequence do
   * @param runsHostCode whether it runs the program's own code, which may block
   * @param start opens the gate
   */
  public void enqueue(PendingCall call, int parts, boolean runsHostCode, Runnable start) {
    EmittedLaunch emitted = Objects.requireNonNull(last);
    if (call.gate() == 0) {
      ungated.clear();
      scheduler.noteUnheldCommand();
      start.run();
      return;
    }
    List<CommandKey> partKeys =
        ungated.subList(Math.max(0, ungated.size() - 1 - parts), ungated.size() - 1);
    if (runsHostCode) {
      expectCallbacks();
    }
    ScheduledCommand command =
        scheduler.enqueue(
            runsHostCode
                ? ScheduledCommand.Behavior.MAY_BLOCK
                : ScheduledCommand.Behavior.DEVICE_WORK,
            emitted.key.with(partKeys),
            emitted.predecessors,
            start);
    ungated.clear();
    unfinishedByCallId.put(call.callId(), command);
    append(emitted.launch, command);
    if (call.blocks()) {
      scheduler.hostWaitsFor(command);
    }
  }

  /** The driver reports that a call's command has started. */
  public void onRunning(long callId) {
    Optional.ofNullable(unfinishedByCallId.get(callId)).ifPresent(scheduler::markRunning);
  }

  /** A call's command has finished, or the driver has rejected it. */
  public void onFinished(PendingCall call) {
    ScheduledCommand command = unfinishedByCallId.remove(call.callId());
    if (command != null) {
      scheduler.finish(command);
    }
  }

  /**
   * The host waits for an event.
   *
   * @param emitted whether the command that signals it is in the trace yet
   */
  public void onEventWait(String event, boolean emitted) {
    if (emitted) {
      scheduler.hostWaitsFor(events.getOrDefault(event, ScheduledCommand.DONE));
    } else {
      awaited.add(event);
    }
  }

  /** The host waits for all that the trace has of a stream. */
  public void onStreamWait(String stream) {
    scheduler.hostWaitsFor(joinAll(stream));
  }

  /** A thread waits at a gate until the scheduler has nothing more to start. */
  public void onPause(long gate, @Nullable String polledEvent) {
    if (polledEvent != null) {
      var _ = scheduler.poll(events.getOrDefault(polledEvent, ScheduledCommand.DONE));
    } else {
      scheduler.polled();
    }
    pausedThreads.add(gate);
  }

  /** The program has set a callback, so an idle host is likely to be waiting for one. */
  public void expectCallbacks() {
    scheduler.expectCallbacks();
  }

  /** One of the program's callbacks starts or ends. */
  public void onCallback(boolean starts) {
    scheduler.countCallback(starts);
  }

  /** Starts every command, now and from now on. */
  public void stopScheduling() {
    scheduler.stopHolding();
  }

  /** Call whenever every record that has arrived has been read. */
  public void tick() {
    long now = System.nanoTime();
    scheduler.advanceTime(now - lastTick);
    lastTick = now;
    if (scheduler.isQuiescent()) {
      pausedThreads.forEach(gates::accept);
      pausedThreads.clear();
    }
  }

  /**
   * Until {@link #enqueue} is called for it, it is a marker that completes with its predecessors.
   */
  private void onLaunch(TraceEvent.Launch launch, CommandKey key) {
    var predecessors = new ArrayList<ScheduledCommand>();
    for (String event : launch.waits()) {
      predecessors.add(events.getOrDefault(event, ScheduledCommand.DONE));
    }
    StreamTail tail = streams.get(launch.stream());
    if (tail != null && tail.inOrder) {
      predecessors.addAll(tail.commands);
    }
    last = new EmittedLaunch(launch, key, predecessors);
    ungated.add(key);
    append(launch, scheduler.join(predecessors));
  }

  private void append(TraceEvent.Launch launch, ScheduledCommand command) {
    StreamTail tail = streams.get(launch.stream());
    if (tail != null) {
      if (tail.inOrder) {
        tail.commands.clear();
      } else if (Integer.bitCount(tail.commands.size()) == 1) {
        tail.commands.removeIf(ScheduledCommand::isFinished);
      }
      tail.commands.add(command);
    }
    if (launch.signals() != null) {
      events.put(launch.signals(), command);
      if (awaited.contains(launch.signals())) {
        scheduler.hostWaitsFor(command);
      }
    }
  }

  private ScheduledCommand joinAll(String stream) {
    StreamTail tail = streams.get(stream);
    if (tail == null) {
      return ScheduledCommand.DONE;
    }
    ScheduledCommand all = scheduler.join(tail.commands);
    tail.commands.clear();
    tail.commands.add(all);
    return all;
  }
}
