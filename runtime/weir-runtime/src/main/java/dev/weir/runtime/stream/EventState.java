package dev.weir.runtime.stream;

import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The state behind an {@code Event}. It is a separate object so that it can be closed after the
 * event is garbage collected.
 *
 * <p>It changes only under both its device's lock and its own monitor. So a stream of another
 * device can read it under the monitor alone.
 */
public final class EventState {
  /** A recording of an event during a graph capture. */
  public interface CapturedRecording {
    /** The graph's id. */
    String graph();

    /** Whether the capture failed, so that the event has its earlier recording again. */
    boolean isDiscarded();
  }

  private final OwnedStreams siblings;
  private final String id;
  private final DeviceLock lock;
  private final HostWaiter waiter;
  private final ThrownFailures failures;

  /** Someone else recorded it. Its work is not in the trace, so waits for it are not traced. */
  private final boolean wrapped;

  private @Nullable Timepoint recorded;

  /** A later recording in a capture, which hides {@link #recorded}. */
  private @Nullable CapturedRecording captured;

  private boolean closed;
  private @Nullable Runnable beforeClose;

  @SuppressWarnings("UnusedVariable") // A watch fires only while it is reachable.
  private @Nullable ReachabilityWatch watch;

  /** An event that was never recorded, or with a fence, one that someone else recorded. */
  public EventState(
      OwnedStreams siblings,
      String id,
      @Nullable Fence wrappedFence,
      DeviceLock lock,
      HostWaiter waiter,
      ThrownFailures failures) {
    this.siblings = siblings;
    this.id = id;
    this.lock = lock;
    this.waiter = waiter;
    this.failures = failures;
    wrapped = wrappedFence != null;
    recorded = wrappedFence == null ? null : Timepoint.foreign(wrappedFence);
  }

  /** Its id in the trace. */
  public String id() {
    return id;
  }

  public DeviceIdentity device() {
    return siblings.owner.device();
  }

  /** Adds it to its owner, which then closes it if nobody else does. It may be there already. */
  public void register() {
    siblings.events.add(this);
  }

  /** Keeps a watch reachable until this is closed. */
  public void keep(ReachabilityWatch newWatch) {
    watch = newWatch;
  }

  public synchronized void requireOpen() {
    lock.requireOpen();
    if (closed) {
      throw siblings.owner.closedError(this);
    }
  }

  public void requireRecordable() {
    requireOpen();
    if (wrapped) {
      throw new IllegalArgumentException(this + " is wrapped, so only its maker can record it");
    }
  }

  /** Makes it stand for all the work that has been enqueued on a stream. */
  public void record(StreamState stream, TraceEmitter trace) {
    waiter.beforeEventChange(id);
    stream.prepareEnqueue();
    Timepoint point = stream.timeline().mark();
    synchronized (this) {
      trace.eventRecord(id, stream.id());
      replaceRecording(point);
    }
  }

  public synchronized void recordInCapture(CapturedRecording recording) {
    captured = recording;
  }

  /** Its latest recording, if that was in a capture. */
  public synchronized @Nullable CapturedRecording capturedRecording() {
    return captured;
  }

  /** Makes a stream wait for it. The caller holds the lock of the stream's device. */
  public synchronized void enqueueWait(StreamState stream, TraceEmitter trace) {
    requireUsable();
    boolean sameDriver = stream.device().hasDriverOf(device());
    if (wrapped && !sameDriver) {
      throw new IllegalArgumentException(
          "%s cannot wait for %s, a wrapped event of %s, which has another driver; synchronize the event instead"
              .formatted(stream, this, device()));
    }
    stream.prepareEnqueue();
    if (recorded != null) {
      stream.timeline().waitForEvent(recorded, sameDriver, trace);
    }
    if (!wrapped) {
      trace.eventWait(id, stream.id());
    }
  }

  /** Whether its work is complete. A true answer is traced as a sync. */
  public boolean query(TraceEmitter trace) {
    requireUsable();
    Timepoint point = recorded;
    if (point == null) {
      return true;
    }
    if (!point.isDone()) {
      failures.rethrow(point.isAborted() ? point.failure() : null);
      return false;
    }
    point.markComplete();
    if (!wrapped) {
      trace.eventSync(id);
      point.noteSync(trace);
    }
    failures.rethrow(point.failure());
    return true;
  }

  /** Waits for its work, and returns false if the deadline comes first. */
  public boolean synchronize(TraceEmitter trace, Deadline deadline) {
    requireUsable();
    Timepoint point = recorded;
    if (point == null) {
      return true;
    }
    try (HostWait wait = waiter.begin(trace, deadline)) {
      if (wrapped) {
        wait.addUntraced(point.retain());
      } else {
        wait.addEvent(id, point.retain());
      }
      failures.rethrow(wait.await(Timepoint::isAborted));
      return wait.isComplete();
    }
  }

  /** Its recording, which the caller must release, or null if it was never recorded. */
  public @Nullable Timepoint retainRecording() {
    requireUsable();
    return recorded == null ? null : recorded.retain();
  }

  /** Sets what runs when it is closed, while its recording is still valid. */
  public void beforeClose(Runnable action) {
    beforeClose = action;
  }

  /** Waits for both events, and returns the device's time between them. */
  public long nanosSince(EventState start, TraceEmitter trace) {
    requireUsable();
    // Either may be recorded again while this thread waits for the other.
    while (!start.requireFence().isDone() || !requireFence().isDone()) {
      start.synchronize(trace, Deadline.NONE);
      synchronize(trace, Deadline.NONE);
    }
    start.query(trace);
    query(trace);
    return requireFence().nanosSince(start.requireFence());
  }

  /** It does not need the device's lock. */
  public synchronized MemorySegment nativeHandle() {
    return requireFence().nativeHandle();
  }

  /** Whether the runtime recorded it, with a fence that has this native handle. */
  public boolean hasHandle(MemorySegment handle) {
    return !wrapped
        && recorded != null
        && recorded.fence().nativeHandle().address() == handle.address();
  }

  public void close(TraceEmitter trace) {
    if (closed) {
      return;
    }
    if (beforeClose != null) {
      beforeClose.run();
    }
    waiter.beforeEventChange(id);
    siblings.events.remove(this);
    synchronized (this) {
      closed = true;
      watch = null;
      if (!wrapped) {
        trace.eventDestroy(id);
      }
      replaceRecording(null);
    }
  }

  @Override
  public String toString() {
    return "event " + id;
  }

  private void replaceRecording(@Nullable Timepoint next) {
    Timepoint previous = recorded;
    recorded = next;
    captured = null;
    if (previous != null) {
      previous.release();
    }
  }

  private Fence requireFence() {
    requireUsable();
    if (recorded == null) {
      throw new IllegalStateException(this + " was never recorded");
    }
    return recorded.fence();
  }

  private void requireUsable() {
    requireOpen();
    if (captured != null && !captured.isDiscarded()) {
      throw new IllegalStateException(
          "%s was last recorded in the capture of graph %s, and means nothing outside it; record one after the replay"
              .formatted(this, captured.graph()));
    }
  }
}
