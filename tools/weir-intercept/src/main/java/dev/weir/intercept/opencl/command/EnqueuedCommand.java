package dev.weir.intercept.opencl.command;

import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A command on its way into the trace. It is created when its call is entered, submitted once the
 * driver has accepted it, and emitted once all that it waits for is. Until then it keeps every
 * object that it names alive.
 */
public final class EnqueuedCommand {
  private final QueueObject queue;
  private final MemoryEffects effects;

  /** The program's wait list, and then what the queue's own rules add to it. */
  final List<EventObject> waits;

  /** How many of {@link #waits} are the program's. */
  private final int listedWaits;

  /** It waits for every earlier command of its queue, as a marker with no wait list does. */
  boolean waitsForAll;

  /** Every later command of its queue waits for it. */
  boolean barrier;

  /** The host waits for it, so it needs a completion event, which must outlive the command. */
  boolean awaited;

  boolean submitted;

  /** How many of its waits are not yet emitted. */
  int pendingWaits;

  /** The event that completes with it, to which it has one internal reference. */
  @Nullable EventObject signal;

  @Nullable Runnable whenEmitted;

  private boolean referencesReleased;

  /** Takes the program's wait list. */
  public EnqueuedCommand(QueueObject queue, MemoryEffects effects, List<EventObject> waits) {
    this.queue = queue;
    this.effects = effects;
    this.waits = new ArrayList<>(waits);
    listedWaits = waits.size();
    queue.retainInternal();
    effects.retainObjects();
    waits.forEach(EventObject::retainInternal);
  }

  /**
   * A command that only orders others.
   *
   * @param waitsForAll whether it waits for every earlier command of its queue
   * @param barrier whether every later command of its queue waits for it
   */
  public static EnqueuedCommand marker(
      QueueObject queue,
      RecordedCall call,
      List<EventObject> waits,
      boolean waitsForAll,
      boolean barrier) {
    var marker = new EnqueuedCommand(queue, new MemoryEffects(call), waits);
    marker.waitsForAll = waitsForAll;
    marker.barrier = barrier;
    return marker;
  }

  public QueueObject queue() {
    return queue;
  }

  public MemoryEffects effects() {
    return effects;
  }

  public Origin origin() {
    return effects.origin();
  }

  public boolean isSubmitted() {
    return submitted;
  }

  /** Its completion event. If it has none yet, a synthetic one is created. */
  public EventObject signal(TraceBuilder trace) {
    if (signal == null) {
      signal = EventObject.newSynthetic(trace);
    }
    return signal;
  }

  /** The same for the program, which has asked for the command's event. */
  public EventObject programEvent(TraceBuilder trace) {
    if (signal == null) {
      signal = EventObject.create(trace, false, origin());
    }
    return signal;
  }

  /** The host starts to wait for it. */
  public void startAwaiting() {
    awaited = true;
  }

  /** The host has learned that it is complete. */
  public void observeComplete() {
    if (signal != null) {
      signal.observeComplete(origin());
    }
  }

  /** The host's wait, if there was one, is over. */
  public void stopAwaiting() {
    if (awaited) {
      awaited = false;
      releaseIfDone();
    }
  }

  void addWait(EventObject event) {
    event.retainInternal();
    waits.add(event);
  }

  boolean waitsForFailure() {
    for (int i = 0; i < listedWaits; i++) {
      if (waits.get(i).hasFailed()) {
        return true;
      }
    }
    return false;
  }

  /** Releases what it names, once it has been emitted or rejected. */
  void releaseReferences() {
    waits.forEach(EventObject::releaseInternal);
    effects.releaseObjects();
    referencesReleased = true;
    releaseIfDone();
  }

  private void releaseIfDone() {
    if (referencesReleased && !awaited) {
      if (signal != null) {
        signal.releaseInternal();
      }
      queue.releaseInternal();
    }
  }
}
