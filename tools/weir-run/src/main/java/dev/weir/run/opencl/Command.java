package dev.weir.run.opencl;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Work on its way into the trace. It is entered with its call, submitted once the driver has taken
 * it, and written once all that it waits for is. Until then it holds all that it names.
 */
final class Command {
  final Queue queue;
  final Work work;

  /** The program's wait list, and then what the queue's own rules add to it. */
  final List<Event> waits;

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
  @Nullable Event signal;

  @Nullable Runnable whenWritten;

  private boolean gone;

  Command(Queue queue, Work work, List<Event> waits) {
    this.queue = queue;
    this.work = work;
    this.waits = new ArrayList<>(waits);
    listed = waits.size();
    queue.hold();
    work.hold();
    waits.forEach(Event::hold);
  }

  Origin origin() {
    return work.origin;
  }

  void follow(Event event) {
    event.hold();
    waits.add(event);
  }

  Event signal(Output out) {
    if (signal == null) {
      signal = Event.mark(out);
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
    waits.forEach(Event::drop);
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
