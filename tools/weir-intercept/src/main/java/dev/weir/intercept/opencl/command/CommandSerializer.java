package dev.weir.intercept.opencl.command;

import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.shake.SchedulerFeed;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Opens the layer's gates so that commands run one at a time, and traces each kernel's start and
 * finish. Commands run in the order that a {@link SchedulerFeed} chooses, or else in the order of
 * the trace, in which none waits for a later one. This order is never emitted as synchronization,
 * so it hides no race. With gates off it does nothing.
 */
public final class CommandSerializer {
  private record GatedCommand(
      PendingCall call, EnqueuedCommand command, List<MemoryEffects> kernels) {}

  private final CallDispatcher calls;
  private final TraceBuilder trace;
  private final @Nullable LongConsumer gates;
  private final @Nullable SchedulerFeed scheduler;
  private final Deque<GatedCommand> waiting = new ArrayDeque<>();
  private @Nullable GatedCommand running;
  private boolean serializing = true;

  /**
   * Starts with no command.
   *
   * @param gates opens a gate; null if the layer holds nothing back
   * @param scheduler null unless the process is being shaken
   */
  public CommandSerializer(
      CallDispatcher calls,
      TraceBuilder trace,
      @Nullable LongConsumer gates,
      @Nullable SchedulerFeed scheduler) {
    this.calls = calls;
    this.trace = trace;
    this.gates = gates;
    this.scheduler = scheduler;
  }

  /**
   * Takes a command, which becomes eligible to run when it is emitted.
   *
   * @param parts the commands of a command buffer, which run behind the same gate
   */
  public void add(PendingCall call, EnqueuedCommand command, List<EnqueuedCommand> parts) {
    if (gates == null) {
      return;
    }
    List<MemoryEffects> kernels =
        Stream.concat(parts.stream(), Stream.of(command))
            .map(EnqueuedCommand::effects)
            .filter(effects -> effects.has(CommandTrait.KERNEL))
            .toList();
    var gated = new GatedCommand(call, command, kernels);
    command.whenEmitted =
        () -> {
          if (scheduler != null) {
            scheduler.enqueue(
                call,
                parts.size(),
                command.effects().has(CommandTrait.HOST_CODE),
                () -> start(gated));
          } else if (call.gate() == 0 || !serializing) {
            start(gated);
          } else {
            waiting.add(gated);
            startNext();
          }
        };
  }

  /** The driver has rejected the call, whose gate may have been opened already. */
  public void withdraw(PendingCall call) {
    if (gates != null && call.gate() != 0) {
      waiting.removeIf(gated -> gated.call.equals(call));
      gates.accept(call.gate());
      if (scheduler != null) {
        scheduler.onFinished(call);
      }
      if (running != null && running.call.equals(call)) {
        calls.cancel(RecordKind.FINISHED, call);
        finish(running, 0);
      }
    }
  }

  /**
   * Starts every command, now and from now on. Call it once a command may wait for something that
   * is not known here, or may end with no record of that.
   */
  public void stopSerializing() {
    serializing = false;
    if (scheduler != null) {
      scheduler.stopScheduling();
    }
    while (!waiting.isEmpty()) {
      start(waiting.remove());
    }
  }

  /** The host waits for an event. */
  public void onEventWait(EventObject event) {
    if (scheduler != null) {
      scheduler.onEventWait(event.id(), event.isEmitted());
    }
  }

  /** The host waits for every command of a queue. */
  public void onQueueWait(QueueObject queue) {
    if (scheduler != null) {
      queue.deferred().forEach(this::onEventWait);
      scheduler.onStreamWait(queue.id());
    }
  }

  private void startNext() {
    if (running == null && !waiting.isEmpty()) {
      running = waiting.remove();
      start(running);
    }
  }

  private void start(GatedCommand gated) {
    if (!gated.command.waitsForFailure()) {
      for (MemoryEffects kernel : gated.kernels) {
        trace.emit(
            new TraceEvent.KernelStart(kernel.name(), gated.command.queue().id(), kernel.origin()));
      }
      calls.expect(RecordKind.FINISHED, gated.call, in -> finish(gated, in.integer()));
    }
    if (gates != null && gated.call.gate() != 0) {
      gates.accept(gated.call.gate());
    }
  }

  private void finish(GatedCommand gated, int status) {
    for (MemoryEffects kernel : gated.kernels) {
      trace.emit(
          new TraceEvent.KernelFinish(kernel.name(), gated.command.queue().id(), Origin.NONE));
    }
    if (status < 0 && serializing) {
      trace.emit(
          new TraceEvent.Report(
              Fault.KERNEL_FAULT,
              Severity.ERROR,
              "`%s` failed on the device with status %s"
                  .formatted(gated.command.effects().name(), status),
              null,
              gated.command.origin()));
      stopSerializing();
    }
    if (scheduler != null) {
      scheduler.onFinished(gated.call);
    }
    if (gated.equals(running)) {
      running = null;
      startNext();
    }
  }
}
