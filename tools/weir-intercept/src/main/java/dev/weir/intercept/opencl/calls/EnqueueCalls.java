package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CausalEmitter;
import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.opencl.command.CommandTrait;
import dev.weir.intercept.opencl.command.EnqueuedCommand;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.TraceBuilder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Handles each {@code clEnqueue} call, from its entry to its return. */
final class EnqueueCalls {
  private final CallDispatcher calls;
  private final TraceBuilder trace;
  private final CausalEmitter emitter;
  private final QueueCalls queues;
  private final EventCalls events;
  private final CommandSerializer serializer;
  private final TransferObservations observations;

  /** How to submit each command whose call has not returned. */
  private final Map<PendingCall, Runnable> pendingSubmits = new LinkedHashMap<>();

  EnqueueCalls(
      CallDispatcher calls,
      TraceBuilder trace,
      CausalEmitter emitter,
      QueueCalls queues,
      EventCalls events,
      CommandSerializer serializer,
      TransferObservations observations) {
    this.observations = observations;
    this.calls = calls;
    this.trace = trace;
    this.emitter = emitter;
    this.queues = queues;
    this.events = events;
    this.serializer = serializer;
    calls.onEntry(
        "clEnqueueMarker clEnqueueMarkerWithWaitList",
        (call, pending) ->
            enqueueMarker(call, pending, /* barrier= */ false, /* allIfNoList= */ true));
    calls.onEntry(
        "clEnqueueBarrier clEnqueueBarrierWithWaitList clEnqueueWaitForEvents",
        (call, pending) ->
            enqueueMarker(call, pending, /* barrier= */ true, /* allIfNoList= */ true));
    calls.onEntry(
        "clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clEnqueueAcquireEGLObjectsKHR"
            + " clEnqueueReleaseEGLObjectsKHR",
        (call, pending) ->
            enqueueMarker(call, pending, /* barrier= */ false, /* allIfNoList= */ false));
  }

  /** Handles {@code clEnqueue<name>}. */
  void register(String name, CommandDecoder decoder) {
    calls.onEntry(
        "clEnqueue" + name,
        (call, pending) -> {
          QueueObject queue = queues.find(call.in().word(), call);
          MemoryEffects effects = decoder.decode(call, queue);
          var command = new EnqueuedCommand(queue, effects, events.readWaitList(call));
          serializer.add(pending, command, List.of());
          onCallEntered(pending, command, List.of(), remainderOf(pending, command));
        });
  }

  /**
   * Takes a command, and those that its call enqueues along with it.
   *
   * @param parts come before the command, which completes after them all
   * @param remainder happens after the command and signals its event; a blocking call does not wait
   *     for it
   */
  void onCallEntered(
      PendingCall pending,
      EnqueuedCommand command,
      List<EnqueuedCommand> parts,
      @Nullable EnqueuedCommand remainder) {
    Runnable submit =
        () -> {
          parts.forEach(emitter::submit);
          emitter.submit(command);
          if (remainder != null) {
            emitter.submit(remainder);
          }
        };
    pendingSubmits.put(pending, submit);
    if (pending.blocks()) {
      emitter.reserve(command);
      if (remainder != null) {
        emitter.reserve(remainder);
      }
      awaitOn(RecordKind.UNBLOCKED, pending, command, () -> {});
    } else if (command.effects().has(CommandTrait.CALLS_BACK)) {
      awaitOn(RecordKind.CALLBACK, pending, command, submit);
    }
    calls.expect(
        RecordKind.RETURN,
        pending,
        in -> {
          pendingSubmits.remove(pending);
          if (in.integer() != 0) {
            parts.forEach(emitter::withdraw);
            if (remainder != null) {
              emitter.withdraw(remainder);
            }
            reject(pending, command);
            return;
          }
          command.effects().sideEffect().onAccepted(in.word());
          long handle = in.word();
          if (handle != 0) {
            EventObject event = handOutEvent(handle, remainder == null ? command : remainder);
            if (in.flag()) {
              event.markBindingReference();
            }
          }
          if (!pending.blocks()) {
            noteHostMemoryUse(command);
            parts.forEach(this::noteHostMemoryUse);
          }
          submit.run();
        });
  }

  /** The driver may be waiting, inside these calls, for commands that are held at their gates. */
  void submitGatedCalls() {
    for (Map.Entry<PendingCall, Runnable> each : new ArrayList<>(pendingSubmits.entrySet())) {
      if (each.getKey().gate() != 0) {
        each.getValue().run();
      }
    }
  }

  /** The process has ended inside these calls, perhaps because of their commands. */
  void submitAllCalls() {
    pendingSubmits.values().forEach(Runnable::run);
  }

  /**
   * A blocking write that may outlast its call is traced twice: as complete, and then as a guess
   * that the host does not wait for. So a race that only this allows is a warning.
   */
  private @Nullable EnqueuedCommand remainderOf(PendingCall pending, EnqueuedCommand command) {
    String why = command.queue().whyWritesAreIncomplete();
    if (!pending.blocks() || !command.effects().has(CommandTrait.UPLOAD) || why.isEmpty()) {
      return null;
    }
    observations.recordIncompleteWrite(why);
    return new EnqueuedCommand(
        command.queue(), command.effects().remainder(), List.of(command.signal(trace)));
  }

  private void noteHostMemoryUse(EnqueuedCommand command) {
    if (command.effects().usesHostMemory()) {
      observations.recordHostMemoryCommand(command.effects().name());
    }
  }

  /** With {@code allIfNoList} and no wait list, it waits for every earlier command of its queue. */
  private void enqueueMarker(
      RecordedCall call, PendingCall pending, boolean barrier, boolean allIfNoList) {
    QueueObject queue = queues.find(call.in().word(), call);
    List<EventObject> waits = call.in().hasMore() ? events.readWaitList(call) : List.of();
    var command =
        EnqueuedCommand.marker(queue, call, waits, allIfNoList && waits.isEmpty(), barrier);
    onCallEntered(pending, command, List.of(), null);
  }

  /** A record of this kind shows the host that the command is complete. */
  private void awaitOn(
      RecordKind kind, PendingCall pending, EnqueuedCommand command, Runnable first) {
    command.startAwaiting();
    calls.expect(
        kind,
        pending,
        _ -> {
          first.run();
          command.observeComplete();
          command.stopAwaiting();
        });
  }

  private void reject(PendingCall pending, EnqueuedCommand command) {
    calls.cancel(RecordKind.UNBLOCKED, pending);
    calls.cancel(RecordKind.CALLBACK, pending);
    command.stopAwaiting();
    command.effects().sideEffect().onRejected();
    emitter.withdraw(command);
    serializer.withdraw(pending);
  }

  private EventObject handOutEvent(long handle, EnqueuedCommand command) {
    EventObject event = command.programEvent(trace);
    events.table.add(handle, event);
    event.keepAlive(command.queue());
    return event;
  }
}
