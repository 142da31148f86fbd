package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which queues have used a memory object. Its destructor callback tells the program that
 * every such use is complete, and nothing else, so the trace needs a synthetic event after the last
 * use on each queue.
 */
public final class QueueUses {
  /** Past this many queues, those that are destroyed are forgotten. */
  private static final int MAX_QUEUES = 1_024;

  private final TraceBuilder trace;
  private final String objectId;
  private final Set<QueueObject> queues = new LinkedHashSet<>(2);

  /** Kept only while a destructor callback is awaited. */
  private final Map<QueueObject, EventObject> lastUses = new HashMap<>(0);

  private int callbacks;
  private boolean forgotQueues;
  private @Nullable QueueObject latestQueue;

  QueueUses(TraceBuilder trace, String objectId) {
    this.trace = trace;
    this.objectId = objectId;
  }

  /** A destructor callback is set. The uses so far are covered by all the work of their queues. */
  public void addCallback() {
    if (callbacks++ == 0) {
      queues.forEach(queue -> lastUses.put(queue, queue.recordMark()));
    }
  }

  /** A destructor callback has run, or could not be set. */
  public void removeCallback() {
    if (--callbacks == 0) {
      lastUses.values().forEach(EventObject::releaseInternal);
      lastUses.clear();
    }
  }

  /** The host has learned that all the uses are complete. */
  public void observeComplete(Origin origin) {
    if (forgotQueues) {
      trace.notModelled(
          "%s was used by more than %s queues, so its destructor callback is taken to mean that all work is complete"
              .formatted(objectId, MAX_QUEUES),
          origin);
      trace.assumeAllComplete(origin);
    }
    lastUses.values().forEach(event -> event.observeComplete(origin));
  }

  /** Returns false, having done nothing, if the queue is destroyed or made the previous use too. */
  boolean add(QueueObject queue) {
    if (queue == latestQueue || queue.isDestroyed()) {
      return false;
    }
    latestQueue = queue;
    if (queues.add(queue)) {
      queue.addUsedObject();
      // Pruning at each power of two keeps the set small at a constant amortized cost.
      if (queues.size() > MAX_QUEUES && Integer.bitCount(queues.size() - 1) == 1) {
        forgetDestroyedQueues();
      }
    }
    return true;
  }

  void markLastUse(QueueObject queue) {
    EventObject older = callbacks == 0 ? null : lastUses.put(queue, queue.recordMark());
    if (older != null) {
      older.releaseInternal();
    }
  }

  /**
   * The object is destroyed. The synthetic events stay, for the callbacks that are still to run.
   */
  void releaseQueues() {
    queues.forEach(QueueObject::removeUsedObject);
    queues.clear();
    latestQueue = null;
  }

  private void forgetDestroyedQueues() {
    for (QueueObject queue : List.copyOf(queues)) {
      if (queue.isDestroyed()) {
        queues.remove(queue);
        queue.removeUsedObject();
        forgotQueues |= callbacks == 0;
      }
    }
  }
}
