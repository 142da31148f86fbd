package dev.weir.intercept.opencl;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes each enqueue from its entry to its return. */
final class EnqueueCalls {
  private final CallDispatcher calls;
  private final TraceBuilder out;
  private final CausalEmitter order;
  private final QueueCalls queues;
  private final EventCalls events;
  private final CommandSerializer turns;
  private final Observations observations;

  /** How to submit each command whose call has not returned. */
  private final Map<CallDispatcher.Entry, Runnable> unreturned = new LinkedHashMap<>();

  EnqueueCalls(
      CallDispatcher calls,
      TraceBuilder out,
      CausalEmitter order,
      QueueCalls queues,
      EventCalls events,
      CommandSerializer turns,
      Observations observations) {
    this.observations = observations;
    this.calls = calls;
    this.out = out;
    this.order = order;
    this.queues = queues;
    this.events = events;
    this.turns = turns;
    calls.around("clEnqueueMarker", (call, entry) -> mark(call, entry, false, true));
    calls.around("clEnqueueBarrier", (call, entry) -> mark(call, entry, true, true));
    calls.around("clEnqueueMarkerWithWaitList", (call, entry) -> mark(call, entry, false, true));
    calls.around(
        "clEnqueueBarrierWithWaitList clEnqueueWaitForEvents",
        (call, entry) -> mark(call, entry, true, true));
    calls.around(
        "clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clEnqueueAcquireEGLObjectsKHR"
            + " clEnqueueReleaseEGLObjectsKHR",
        (call, entry) -> mark(call, entry, false, false));
  }

  /** Handles {@code clEnqueue<name>}. */
  void add(String name, CommandDecoder reader) {
    calls.around(
        "clEnqueue" + name,
        (call, entry) -> {
          QueueObject queue = queues.find(call.in().word(), call);
          MemoryEffects work = reader.read(call, queue);
          var command = new EnqueuedCommand(queue, work, events.read(call));
          turns.enter(entry, command, List.of(work));
          enter(entry, command, List.of(), remainderOf(entry, command));
        });
  }

  /**
   * Takes a command, and those that its call enqueues along with it.
   *
   * @param parts come before the command, which completes after them all
   * @param remainder follows the command and gives the event; a blocking call does not wait for it
   */
  void enter(
      CallDispatcher.Entry entry,
      EnqueuedCommand command,
      List<EnqueuedCommand> parts,
      @Nullable EnqueuedCommand remainder) {
    Runnable submit =
        () -> {
          parts.forEach(order::submit);
          order.submit(command);
          if (remainder != null) {
            order.submit(remainder);
          }
        };
    unreturned.put(entry, submit);
    if (entry.blocks()) {
      command.queue.entered.add(command);
      if (remainder != null) {
        command.queue.entered.add(remainder);
      }
      await(RecordKind.UNBLOCKED, entry, command, () -> {});
    } else if (command.work.callsBack) {
      await(RecordKind.CALLBACK, entry, command, submit);
    }
    calls.expect(
        RecordKind.RETURN,
        entry,
        in -> {
          unreturned.remove(entry);
          if (in.integer() != 0) {
            parts.forEach(order::withdraw);
            if (remainder != null) {
              order.withdraw(remainder);
            }
            refuse(entry, command);
            return;
          }
          command.work.effect.accepted(in.word());
          long handle = in.word();
          if (handle != 0) {
            handOut(handle, remainder == null ? command : remainder);
          }
          if (!entry.blocks()) {
            observe(command);
            parts.forEach(this::observe);
          }
          submit.run();
        });
  }

  /** The driver may be waiting, inside these calls, for commands that are being held back. */
  void submitHeldCalls() {
    for (Map.Entry<CallDispatcher.Entry, Runnable> each : new ArrayList<>(unreturned.entrySet())) {
      if (each.getKey().gate() != 0) {
        each.getValue().run();
      }
    }
  }

  /** The process has ended inside these calls, perhaps because of their commands. */
  void finish() {
    unreturned.values().forEach(Runnable::run);
  }

  /**
   * A blocking write that may outlast its call is traced twice: as complete, and then as a guess
   * that the host does not wait for. So a race that only this allows is a warning.
   */
  private @Nullable EnqueuedCommand remainderOf(
      CallDispatcher.Entry entry, EnqueuedCommand command) {
    String why = command.queue.whyWritesAreIncomplete;
    if (!entry.blocks() || !command.work.upload || why.isEmpty()) {
      return null;
    }
    observations.seeIncompleteWrite(why);
    return new EnqueuedCommand(
        command.queue, command.work.remainder(), List.of(command.signal(out)));
  }

  private void observe(EnqueuedCommand command) {
    if (command.work.usesHostMemory()) {
      observations.seeHostMemoryCommand(command.work.name);
    }
  }

  private void mark(
      RecordedCall call, CallDispatcher.Entry entry, boolean barrier, boolean allIfNoList) {
    QueueObject queue = queues.find(call.in().word(), call);
    List<EventObject> waits = call.in().hasMore() ? events.read(call) : List.of();
    var command = new EnqueuedCommand(queue, new MemoryEffects(call), waits);
    command.barrier = barrier;
    command.followsAll = allIfNoList && waits.isEmpty();
    enter(entry, command, List.of(), null);
  }

  private void await(
      RecordKind kind, CallDispatcher.Entry entry, EnqueuedCommand command, Runnable first) {
    command.awaited = true;
    calls.expect(
        kind,
        entry,
        _ -> {
          first.run();
          if (command.signal != null) {
            command.signal.see(command.origin());
          }
          command.stopAwaiting();
        });
  }

  private void refuse(CallDispatcher.Entry entry, EnqueuedCommand command) {
    calls.forget(RecordKind.UNBLOCKED, entry);
    calls.forget(RecordKind.CALLBACK, entry);
    command.stopAwaiting();
    command.work.effect.refused();
    order.withdraw(command);
    turns.withdraw(entry);
  }

  private void handOut(long handle, EnqueuedCommand command) {
    if (command.signal == null) {
      command.signal = EventObject.create(out, false, command.origin());
    }
    events.table.add(handle, command.signal);
    command.signal.keep(command.queue);
  }
}
