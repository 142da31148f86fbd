package dev.weir.runtime.completion;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.stream.ThrownFailures;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Makes one device's futures, and sees them to their end. A future is only a fence in its stream.
 * One thread waits for the fences of each stream that has any, in order.
 *
 * <p>Its state is guarded by the device's lock. Only {@link #watch} and {@link #close} are called
 * with that lock. No future is published under it, since that runs the program's code.
 */
public final class CompletionWatcher {
  private static final long POLL_NANOS = 1_000_000;

  private static final Comparator<Completion> IN_STREAM_ORDER =
      Comparator.<Completion>comparingLong(completion -> completion.point.tick())
          .thenComparingLong(completion -> completion.serial);

  private final DeviceLock lock;
  private final ContextExtensions extensions;
  private final ThrownFailures failures;

  /** The completions that each thread waits for, by stream or by wrapped event's timepoint. */
  private final Map<Object, NavigableSet<Completion>> queues = new HashMap<>();

  /** The completions whose observation may still have to be recorded. */
  private final Set<Completion> unobserved = new LinkedHashSet<>();

  private long lastSerial;

  public CompletionWatcher(DeviceLock lock, ContextExtensions extensions, ThrownFailures failures) {
    this.lock = lock;
    this.extensions = extensions;
    this.failures = failures;
  }

  /** A future for all the work of a stream. */
  public CompletableFuture<Void> watch(StreamState stream, TraceEmitter trace) {
    stream.prepareEnqueue();
    Timepoint point = stream.timeline().mark();
    return watch(point, trace.isOn() ? trace.recordSyntheticEvent(stream.id()) : null, trace);
  }

  /** A future for an event's present recording. */
  public CompletableFuture<Void> watch(EventState event, TraceEmitter trace) {
    Timepoint point = event.retainRecording();
    if (point == null) {
      return CompletableFuture.completedFuture(null);
    }
    if (point.timeline() == null) {
      // Its maker may destroy the handle as soon as the event is closed.
      event.beforeClose(() -> endAll(queues.get(point), event + " was closed"));
      return watch(point, null, trace);
    }
    return watch(point, trace.isOn() ? trace.copyEvent(event.id()) : null, trace);
  }

  /** Ends every future, when the device has closed. Its close has synchronized with their work. */
  public void close() {
    queues.values().forEach(queue -> endAll(queue, "the device was closed"));
    unobserved.forEach(Completion::stopTracing);
    unobserved.clear();
  }

  /** The program is about to wait for a future. Publishes it if its work has ended. */
  void refresh(Completion completion) {
    if (!lock.isAvailable()) {
      if (completion.hasEnded()) {
        completion.request();
      }
    } else if (lock.call(completion::poll)) {
      observe(completion);
      if (completion.future.hasObserver()) {
        CompletionThreads.publish(completion.future, 0);
      } else {
        completion.future.publish();
      }
    }
  }

  /** Like {@link #refresh}, for a query, which {@code weir shake} may answer with false. */
  void query(Completion completion) {
    if (!lock.isAvailable() || extensions.query(() -> lock.call(completion::poll))) {
      refresh(completion);
    }
  }

  boolean hasFailed(Completion completion) {
    return (!lock.isAvailable() || extensions.query(() -> lock.call(completion::poll)))
        && completion.failure() != null;
  }

  /** Records that the program learns of the end, unless it has completed the future itself. */
  void observe(Completion completion) {
    lock.run(
        () -> {
          if (!completion.future.isPublished()) {
            completion.traceSync();
            DeviceException failure = completion.failure();
            if (failure != null) {
              failures.markThrown(failure);
            }
          }
          forget(completion);
        });
  }

  /** Traces the sync of a future that is published unobserved. Its failure stays unthrown. */
  void assumeObserved(Completion completion) {
    lock.run(completion::traceSync);
    forget(completion);
  }

  /** Makes any later observation go unrecorded. */
  void forget(Completion completion) {
    lock.run(
        () -> {
          completion.stopTracing();
          unobserved.remove(completion);
        });
  }

  boolean isClosed() {
    return lock.isClosed();
  }

  private CompletableFuture<Void> watch(
      Timepoint point, @Nullable String event, TraceEmitter trace) {
    var completion = new Completion(this, ++lastSerial, point, event, trace);
    if (event != null) {
      unobserved.add(completion);
    }
    StreamTimeline stream = point.timeline();
    Object key = stream == null ? point : stream;
    queues.computeIfAbsent(key, this::startQueue).add(completion);
    return completion.future;
  }

  private NavigableSet<Completion> startQueue(Object key) {
    var queue = new TreeSet<>(IN_STREAM_ORDER);
    CompletionThreads.execute(() -> drain(key, queue));
    return queue;
  }

  private void drain(Object key, NavigableSet<Completion> queue) {
    boolean more = true;
    while (more) {
      var ended = new ArrayList<Completion>();
      more =
          lock.call(
              () -> {
                takeEnded(queue, ended);
                if (queue.isEmpty()) {
                  queues.remove(key);
                  return false;
                }
                if (ended.isEmpty()) {
                  awaitBriefly(queue);
                }
                return true;
              });
      ended.forEach(CompletionWatcher::deliver);
    }
  }

  /** Work is done from the front of a stream, and is aborted from some tick to its back. */
  private void takeEnded(NavigableSet<Completion> queue, List<Completion> ended) {
    if (lock.isClosed()) {
      endAll(queue, "the device was closed");
    }
    while (!queue.isEmpty() && queue.getFirst().poll()) {
      ended.add(queue.removeFirst());
    }
    while (!queue.isEmpty() && queue.getLast().point.isAborted() && queue.getLast().poll()) {
      ended.add(queue.removeLast());
    }
  }

  /**
   * Under {@code weir shake}, a wait for a fence releases the work before it. So a traced future
   * that nobody awaits is only polled. So is a wrapped event, whose handle needs the lock.
   */
  private void awaitBriefly(NavigableSet<Completion> queue) {
    Completion next =
        queue.stream()
            .filter(each -> !each.hasEnded() && (!each.isTraced() || each.isAwaited()))
            .findFirst()
            .orElse(null);
    if (next == null || next.point.timeline() == null) {
      lock.runUnlocked(() -> LockSupport.parkNanos(POLL_NANOS));
      return;
    }
    try {
      Timepoint point = next.point.retain();
      try {
        lock.runUnlocked(() -> point.awaitBriefly(Deadline.NONE));
      } finally {
        point.release();
      }
    } catch (RuntimeException refusal) {
      next.end(new DeviceException(refusal.getMessage(), refusal));
    }
  }

  private static void deliver(Completion completion) {
    if (completion.isTraced() || completion.failure() != null) {
      UnobservedCompletions.add(completion);
    } else {
      CompletionThreads.publish(completion.future, CompletionThreads.BRIEF_NANOS);
    }
  }

  private static void endAll(@Nullable NavigableSet<Completion> queue, String reason) {
    if (queue == null) {
      return;
    }
    for (Completion completion : queue) {
      if (!completion.poll()) {
        completion.end(new DeviceException(reason + " before the work of this future was done"));
      }
    }
  }
}
