package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Work on its way into the trace. It is entered with its call, submitted once the driver has taken
 * it, and written once all that it waits for is. Until then it holds all that it names.
 */
final class EnqueuedCommand {
  final QueueObject queue;
  final MemoryEffects work;

  /** The program's wait list, and then what the queue's own rules add to it. */
  final List<EventObject> waits;

  /** How many of {@link #waits} are the program's. */
  final int listed;

  /** It follows all that its queue was given before, as a marker with no wait list does. */
  boolean followsAll;

  /** All that its queue is given later follows it. */
  boolean barrier;

  /** The host waits for it, so it needs a signal, which must outlive it. */
  boolean awaited;

  boolean submitted;

  /** How many of its waits are not yet written. */
  int missing;

  /** Held once. */
  @Nullable EventObject signal;

  @Nullable Runnable whenWritten;

  private boolean gone;

  EnqueuedCommand(QueueObject queue, MemoryEffects work, List<EventObject> waits) {
    this.queue = queue;
    this.work = work;
    this.waits = new ArrayList<>(waits);
    listed = waits.size();
    queue.hold();
    work.hold();
    waits.forEach(EventObject::hold);
  }

  Origin origin() {
    return work.origin;
  }

  void follow(EventObject event) {
    event.hold();
    waits.add(event);
  }

  EventObject signal(TraceBuilder out) {
    if (signal == null) {
      signal = EventObject.mark(out);
    }
    return signal;
  }

  boolean waitsForFailure() {
    for (int i = 0; i < listed; i++) {
      if (waits.get(i).failed) {
        return true;
      }
    }
    return false;
  }

  /** It has been written, or refused. */
  void letGo() {
    waits.forEach(EventObject::drop);
    work.drop();
    gone = true;
    dropLast();
  }

  void stopAwaiting() {
    if (awaited) {
      awaited = false;
      dropLast();
    }
  }

  private void dropLast() {
    if (gone && !awaited) {
      if (signal != null) {
        signal.drop();
      }
      queue.drop();
    }
  }
}
