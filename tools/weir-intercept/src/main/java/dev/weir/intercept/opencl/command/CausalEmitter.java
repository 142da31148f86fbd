package dev.weir.intercept.opencl.command;

import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Emits commands into the trace in causal order. A command that waits for a user event which is not
 * yet set is deferred, along with all that happens after it. On an out-of-order queue other
 * commands overtake it meanwhile. So there a barrier or a marker becomes a wait list when it is
 * submitted, and covers no later command.
 */
public final class CausalEmitter {
  private final TraceBuilder trace;
  private final Set<EnqueuedCommand> deferred = new LinkedHashSet<>();

  /** For each event that is not yet emitted, the commands that wait for it. */
  private final Map<EventObject, List<EnqueuedCommand>> waiters = new HashMap<>();

  /** For each queue, the commands of blocking calls that are entered and not yet submitted. */
  private final Map<QueueObject, List<EnqueuedCommand>> reserved = new HashMap<>();

  /** Starts with no command. */
  public CausalEmitter(TraceBuilder trace) {
    this.trace = trace;
  }

  /**
   * Reserves a place for the command of a blocking call. It has been in its queue since the call
   * was entered, so it is submitted ahead of any that another thread adds before that call returns.
   */
  public void reserve(EnqueuedCommand command) {
    reserved.computeIfAbsent(command.queue(), _ -> new ArrayList<>(2)).add(command);
  }

  /** The driver has accepted the command. It is emitted now, unless it must be deferred. */
  public void submit(EnqueuedCommand command) {
    while (!command.submitted) {
      List<EnqueuedCommand> ahead = reserved.get(command.queue());
      EnqueuedCommand next = command;
      if (ahead != null) {
        next = ahead.getFirst();
        cancelReservation(next);
      }
      emitOrDefer(next);
    }
  }

  /** Drops a command that the driver has rejected, unless it has been submitted already. */
  public void withdraw(EnqueuedCommand command) {
    if (!command.submitted) {
      command.submitted = true;
      cancelReservation(command);
      command.releaseReferences();
    }
  }

  /** The host has set a user event, so the commands that waited only for it are emitted. */
  public void setUserEvent(EventObject event, boolean failed) {
    if (event.isEmitted()) {
      return;
    }
    event.markEmitted(failed);
    var ready = new ArrayDeque<EnqueuedCommand>();
    wakeWaiters(event, ready);
    while (!ready.isEmpty()) {
      EnqueuedCommand command = ready.remove();
      QueueObject queue = command.queue();
      EventObject signal = command.signal(trace);
      deferred.remove(command);
      emit(command);
      wakeWaiters(signal, ready);
      queue.deferred().remove(signal);
      if (queue.isInOrder() && queue.implicitDependency() == signal) {
        queue.setImplicitDependency(null);
      }
      command.releaseReferences();
    }
  }

  /** At the end of the trace, reports the commands that are still deferred. */
  public void finish() {
    if (!deferred.isEmpty()) {
      EnqueuedCommand first = deferred.iterator().next();
      trace.notModelled(
          "`%s` waits for a user event that is never set, so it does not run and is not checked%s"
              .formatted(
                  first.effects().name(),
                  deferred.size() == 1 ? "" : "; nor are " + (deferred.size() - 1) + " more"),
          first.origin());
    }
  }

  private void cancelReservation(EnqueuedCommand command) {
    reserved.computeIfPresent(
        command.queue(),
        (_, commands) -> commands.remove(command) && commands.isEmpty() ? null : commands);
  }

  /** Adds the waits that its queue implies, and then emits or defers it. */
  private void emitOrDefer(EnqueuedCommand command) {
    command.submitted = true;
    QueueObject queue = command.queue();
    EventObject dependency = queue.implicitDependency();
    if (dependency != null) {
      command.addWait(dependency);
    }
    if (command.waitsForAll && !queue.isInOrder()) {
      EventObject emitted = queue.recordMark();
      command.addWait(emitted);
      emitted.releaseInternal();
      queue.deferred().forEach(command::addWait);
      queue.deferred().clear();
    }
    for (EventObject event : command.waits) {
      if (!event.isEmitted()) {
        waiters.computeIfAbsent(event, _ -> new ArrayList<>()).add(command);
        command.pendingWaits++;
      }
    }
    if (queue.isInOrder() ? command.pendingWaits > 0 : command.barrier) {
      queue.setImplicitDependency(command.signal(trace));
    }
    if (command.pendingWaits > 0) {
      queue.deferred().add(command.signal(trace));
      deferred.add(command);
    } else {
      emit(command);
      command.releaseReferences();
    }
  }

  private void wakeWaiters(EventObject event, Deque<EnqueuedCommand> ready) {
    for (EnqueuedCommand command : waiters.getOrDefault(event, List.of())) {
      if (--command.pendingWaits == 0) {
        ready.add(command);
      }
    }
    waiters.remove(event);
  }

  private void emit(EnqueuedCommand command) {
    MemoryEffects effects = command.effects();
    boolean runs = !command.waitsForFailure();
    var reads = new ArrayList<StridedAccess>();
    var writes = new ArrayList<StridedAccess>();
    if (runs) {
      effects.beforeLaunch(command.queue(), reads, writes);
    }
    var waits = new ArrayList<String>(command.waits.size());
    for (EventObject event : command.waits) {
      if (!event.isUserEvent()) {
        waits.add(event.id());
      }
    }
    EventObject signal = command.awaited ? command.signal(trace) : command.signal;
    if (signal != null) {
      signal.markEmitted(!runs);
    }
    trace.emit(
        new TraceEvent.Launch(
            command.queue().id(),
            effects.name(),
            AccessList.of(reads),
            AccessList.of(writes),
            waits,
            signal == null ? null : signal.id(),
            effects.origin()));
    if (runs) {
      effects.afterLaunch(command.queue(), trace);
    }
    if (command.whenEmitted != null) {
      command.whenEmitted.run();
    }
  }
}
