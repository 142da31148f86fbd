package dev.weir.runtime.completion;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The state behind one future. It goes through three steps:
 *
 * <ol>
 *   <li>It <em>ends</em> when the runtime sees its work done or aborted.
 *   <li>It is <em>observed</em> when the program learns of that. Only this is traced as a sync.
 *   <li>It is <em>published</em> when its future completes.
 * </ol>
 *
 * <p>A complete future can be read with no call that the runtime sees. So where the observation
 * matters, publishing waits for it. The state changes under the device's lock.
 */
final class Completion {
  final Timepoint point;
  final long serial;
  final CompletionFuture future;

  /** Completes when the work succeeds. The program never sees it. */
  final CompletableFuture<Boolean> succeeded = new CompletableFuture<>();

  private final CompletionWatcher watcher;
  private final TraceEmitter trace;

  /** The synthetic event for its work, for as long as an observation would be traced. */
  private volatile @Nullable String event;

  // These are written before `ended`.
  private boolean reached;
  private @Nullable DeviceException failure;

  private volatile boolean ended;
  private volatile boolean requested;

  /** Takes over a reference to the timepoint, and the synthetic event if there is one. */
  Completion(
      CompletionWatcher watcher,
      long serial,
      Timepoint point,
      @Nullable String event,
      TraceEmitter trace) {
    this.watcher = watcher;
    this.serial = serial;
    this.point = point;
    this.event = event;
    this.trace = trace;
    future = new CompletionFuture(this, false);
  }

  CompletionWatcher watcher() {
    return watcher;
  }

  boolean hasEnded() {
    return ended;
  }

  /** Why the work failed, if it has ended. */
  @Nullable DeviceException failure() {
    return ended ? failure : null;
  }

  /** Asks the driver, and returns whether the work has ended. */
  boolean poll() {
    if (!ended) {
      try {
        reached = point.isDone();
        if (reached || point.isAborted()) {
          end(point.failure());
        }
      } catch (RuntimeException refusal) {
        end(new DeviceException(refusal.getMessage(), refusal));
      }
    }
    return ended;
  }

  /** Ends it, and releases its timepoint. */
  void end(@Nullable DeviceException cause) {
    if (ended) {
      return;
    }
    failure = cause;
    if (reached) {
      point.markComplete();
    }
    try {
      point.release();
    } catch (RuntimeException refusal) {
      failure = cause != null ? cause : new DeviceException(refusal.getMessage(), refusal);
    }
    ended = true;
    if (failure == null) {
      succeeded.complete(true);
    }
  }

  /** Stands in for a dependent, for a caller that cannot take the device's lock. */
  void request() {
    requested = true;
  }

  /** Whether the program is waiting to learn of the end. */
  boolean isAwaited() {
    return !future.isPublished() && (requested || future.hasObserver());
  }

  /**
   * Whether an observation would have to be recorded: a sync that the trace lacks, or a failure
   * that closing the stream would otherwise throw again.
   */
  boolean needsObservation() {
    return failure() != null || wouldAddOrder();
  }

  boolean isTraced() {
    return event != null;
  }

  boolean wouldAddOrder() {
    return isTraced() && !point.isTracedComplete();
  }

  /** Traces the sync, once it has ended. */
  void traceSync() {
    String known = event;
    if (known != null && reached && !point.isTracedComplete()) {
      trace.at(trace.callStack()).eventSync(known);
      point.noteSync(trace);
    }
    stopTracing();
  }

  void stopTracing() {
    String known = event;
    if (known != null) {
      trace.at(trace.callStack()).eventDestroy(known);
      event = null;
    }
  }

  void warnUnchecked(String message) {
    trace.notModelled(message);
  }
}
