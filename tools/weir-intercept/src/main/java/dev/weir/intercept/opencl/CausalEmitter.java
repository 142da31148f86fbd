package dev.weir.intercept.opencl;

import dev.weir.trace.Access;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Writes commands in a causal order. One that waits for a user event which is not yet set is kept
 * back, with all that follows it. On an out-of-order queue others overtake it meanwhile, so there
 * barriers and markers become wait lists when they are submitted, and take in no later command.
 */
final class CausalEmitter {
  private final TraceBuilder out;
  private final Set<EnqueuedCommand> stalled = new LinkedHashSet<>();

  CausalEmitter(TraceBuilder out) {
    this.out = out;
  }

  /**
   * A blocking call's command has been in its queue since the call was entered, so it is submitted
   * ahead of any that another thread adds before that call returns.
   */
  void submit(EnqueuedCommand command) {
    List<EnqueuedCommand> entered = command.queue.entered;
    while (!command.submitted) {
      place(entered.isEmpty() ? command : entered.removeFirst());
    }
  }

  /** The driver refused it. */
  void withdraw(EnqueuedCommand command) {
    if (!command.submitted) {
      command.submitted = true;
      command.queue.entered.remove(command);
      command.letGo();
    }
  }

  /** The host has set a user event. */
  void set(EventObject event, boolean failed) {
    if (!event.written) {
      event.failed = failed;
      var ready = new ArrayDeque<EnqueuedCommand>();
      arrive(event, ready);
      while (!ready.isEmpty()) {
        EnqueuedCommand command = ready.remove();
        stalled.remove(command);
        write(command);
        arrive(command.signal(out), ready);
        command.queue.unwritten.remove(command.signal);
        if (command.queue.inOrder && command.queue.fence == command.signal) {
          command.queue.setFence(null);
        }
        command.letGo();
      }
    }
  }

  /** At the end of the trace, reports the commands that never had their turn. */
  void finish() {
    if (!stalled.isEmpty()) {
      EnqueuedCommand first = stalled.iterator().next();
      out.notModelled(
          "`%s` waits for a user event that is never set, so it does not run and is not checked%s"
              .formatted(
                  first.work.name,
                  stalled.size() == 1 ? "" : "; nor are " + (stalled.size() - 1) + " more"),
          first.origin());
    }
  }

  private void place(EnqueuedCommand command) {
    command.submitted = true;
    QueueObject queue = command.queue;
    if (queue.fence != null) {
      command.follow(queue.fence);
    }
    if (command.followsAll && !queue.inOrder) {
      EventObject written = queue.record();
      command.follow(written);
      written.drop();
      queue.unwritten.forEach(command::follow);
      queue.unwritten.clear();
    }
    for (EventObject event : command.waits) {
      if (!event.written) {
        event.waiting.add(command);
        command.missing++;
      }
    }
    if (queue.inOrder ? command.missing > 0 : command.barrier) {
      queue.setFence(command.signal(out));
    }
    if (command.missing > 0) {
      queue.unwritten.add(command.signal(out));
      stalled.add(command);
    } else {
      write(command);
      command.letGo();
    }
  }

  private static void arrive(EventObject event, Deque<EnqueuedCommand> ready) {
    event.written = true;
    for (EnqueuedCommand command : event.waiting) {
      if (--command.missing == 0) {
        ready.add(command);
      }
    }
    event.waiting.clear();
  }

  private void write(EnqueuedCommand command) {
    MemoryEffects work = command.work;
    boolean runs = !command.waitsForFailure();
    var reads = new ArrayList<Access>();
    var writes = new ArrayList<Access>();
    if (runs) {
      work.describe(command.queue, reads, writes);
    }
    var waits = new ArrayList<String>(command.waits.size());
    for (EventObject event : command.waits) {
      if (!event.user) {
        waits.add(event.id);
      }
    }
    EventObject signal = command.awaited ? command.signal(out) : command.signal;
    if (signal != null) {
      signal.written = true;
      signal.failed = !runs;
    }
    out.write(
        new TraceEvent.Launch(
            command.queue.id,
            work.name,
            reads,
            writes,
            waits,
            signal == null ? null : signal.id,
            work.origin));
    if (runs) {
      work.touches.forEach(touch -> touch.object().markUse(command.queue));
      Mapping.check(work, out);
      work.effect.written(command.queue);
    }
    if (command.whenWritten != null) {
      command.whenWritten.run();
    }
  }
}
