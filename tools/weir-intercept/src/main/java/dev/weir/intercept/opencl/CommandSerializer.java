package dev.weir.intercept.opencl;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Where the layer holds commands back, lets them run one at a time and traces each kernel's start
 * and finish. They go as a {@link SchedulerFeed} says, or else in the trace's order, in which none
 * waits for a later one. None of this is written as order, so it hides no race.
 */
final class CommandSerializer {
  private record Turn(
      CallDispatcher.Entry entry, EnqueuedCommand command, List<MemoryEffects> kernels) {}

  private final CallDispatcher calls;
  private final TraceBuilder out;
  private final @Nullable LongConsumer gates;
  private final @Nullable SchedulerFeed shaking;
  private final Deque<Turn> waiting = new ArrayDeque<>();
  private @Nullable Turn running;
  private boolean taking = true;

  /** Takes what opens a gate, or null if the layer holds nothing back. */
  CommandSerializer(
      CallDispatcher calls,
      TraceBuilder out,
      @Nullable LongConsumer gates,
      @Nullable SchedulerFeed shaking) {
    this.shaking = shaking;
    this.calls = calls;
    this.out = out;
    this.gates = gates;
  }

  /** Takes all the work that runs when this command's gate is opened. */
  void enter(CallDispatcher.Entry entry, EnqueuedCommand command, List<MemoryEffects> works) {
    if (gates == null) {
      return;
    }
    var turn = new Turn(entry, command, works.stream().filter(work -> work.kernel).toList());
    command.whenWritten =
        () -> {
          if (shaking != null) {
            shaking.give(entry, command, works, () -> start(turn));
          } else if (entry.gate() == 0 || !taking) {
            start(turn);
          } else {
            waiting.add(turn);
            next();
          }
        };
  }

  /** The driver refused the call, which may have had its turn already. */
  void withdraw(CallDispatcher.Entry entry) {
    if (gates != null && entry.gate() != 0) {
      waiting.removeIf(turn -> turn.entry.equals(entry));
      gates.accept(entry.gate());
      if (shaking != null) {
        shaking.finish(entry);
      }
      if (running != null && running.entry.equals(entry)) {
        calls.forget(RecordKind.FINISHED, entry);
        finish(running, 0);
      }
    }
  }

  /** From now on a command may wait for what is not known here, or end with no word of it. */
  void stopTaking() {
    taking = false;
    if (shaking != null) {
      shaking.giveUp();
    }
    while (!waiting.isEmpty()) {
      start(waiting.remove());
    }
  }

  /** The host waits for an event. */
  void await(EventObject event) {
    if (shaking != null) {
      shaking.need(event);
    }
  }

  /** The host waits for all that a queue has been given. */
  void await(QueueObject queue) {
    if (shaking != null) {
      shaking.need(queue);
    }
  }

  private void next() {
    if (running == null && !waiting.isEmpty()) {
      running = waiting.remove();
      start(running);
    }
  }

  private void start(Turn turn) {
    if (!turn.command.waitsForFailure()) {
      for (MemoryEffects kernel : turn.kernels) {
        out.write(new TraceEvent.KernelStart(kernel.name, turn.command.queue.id, kernel.origin));
      }
      calls.expect(RecordKind.FINISHED, turn.entry, in -> finish(turn, in.integer()));
    }
    if (gates != null && turn.entry.gate() != 0) {
      gates.accept(turn.entry.gate());
    }
  }

  private void finish(Turn turn, int status) {
    for (MemoryEffects kernel : turn.kernels) {
      out.write(new TraceEvent.KernelFinish(kernel.name, turn.command.queue.id, Origin.NONE));
    }
    if (status < 0 && taking) {
      out.write(
          new TraceEvent.Report(
              Fault.KERNEL_FAULT,
              Severity.ERROR,
              "`%s` failed on the device with status %s".formatted(turn.command.work.name, status),
              null,
              turn.command.origin()));
      stopTaking();
    }
    if (shaking != null) {
      shaking.finish(turn.entry);
    }
    if (turn.equals(running)) {
      running = null;
      next();
    }
  }
}
