package dev.weir.runtime.stream;

import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.StreamKind;
import java.util.List;

/**
 * The state behind a {@code Stream}: a logical stream on a leased queue. {@link StreamLifecycle}
 * creates and destroys it. Guarded by the device's lock.
 */
public final class StreamState {
  final OwnedStreams siblings;

  /** It accepts no more work, though it may still be draining. */
  boolean closing;

  boolean destroyed;

  private final OwnerStatus owner;
  private final DeviceIdentity device;
  private final String name;
  private final String id;
  private final StreamOptions options;
  private final StreamKind kind;
  private final QueueLease lease;
  private final StreamTimeline timeline;
  private final DefaultStreamOrder defaultOrder;
  private final HostWaiter waiter;
  private final ThrownFailures failures;

  StreamState(
      OwnedStreams siblings,
      String name,
      String id,
      StreamOptions options,
      QueueLease lease,
      DefaultStreamOrder defaultOrder,
      HostWaiter waiter,
      ThrownFailures failures) {
    this.siblings = siblings;
    this.name = name;
    this.id = id;
    this.options = options;
    this.lease = lease;
    this.defaultOrder = defaultOrder;
    this.waiter = waiter;
    this.failures = failures;
    owner = siblings.owner;
    device = owner.device();
    kind = options.kind();
    timeline = lease.timeline();
  }

  public OwnerStatus owner() {
    return owner;
  }

  public DeviceIdentity device() {
    return device;
  }

  /** The name that the program chose, which need not be unique. */
  public String name() {
    return name;
  }

  /** Its id in the trace. */
  public String id() {
    return id;
  }

  public StreamOptions options() {
    return options;
  }

  public StreamKind kind() {
    return kind;
  }

  public QueueLease lease() {
    return lease;
  }

  public StreamTimeline timeline() {
    return timeline;
  }

  /** Whether a close or an abort has finished with it. */
  public boolean isDestroyed() {
    return destroyed;
  }

  public boolean isOpen() {
    return !closing;
  }

  public void requireOpen() {
    owner.requireOpen();
    if (closing) {
      throw new IllegalStateException(
          this + (timeline.failure().isStreamAborted() ? " was aborted" : " is closed"));
    }
  }

  /**
   * If {@code queueDepth} commands are pending, waits for some of them and returns true. The lock
   * is released meanwhile, so the caller must then check the stream again.
   */
  public boolean waitIfFull(int queueDepth) {
    Timepoint point = timeline.backpressurePoint(queueDepth);
    if (point == null) {
      return false;
    }
    waiter.awaitUntraced(point, _ -> timeline.failure().isStreamAborted());
    return true;
  }

  /**
   * Call this before enqueueing anything that the trace will show. It pins the host's waits, and
   * applies the default stream's rule.
   */
  public void prepareEnqueue() {
    waiter.beforeStreamChange(id, hasDefaultStreamRule());
    defaultOrder.beforeEnqueue(this);
  }

  /**
   * Call this before a stream-ordered allocation. In the trace, an allocation on a blocking stream
   * happens after the default stream's work, but a sync on the blocking stream does not cover that
   * work. So the allocation makes the order permanent, as recording an event would.
   */
  public void prepareAllocation(TraceEmitter trace) {
    if (kind == StreamKind.BLOCKING) {
      waiter.beforeStreamChange(id, true);
      defaultOrder.orderAfterOtherSide(this);
      trace.eventDestroy(trace.recordSyntheticEvent(id));
    }
  }

  /** Call this before a stream-ordered free. */
  public void prepareFree() {
    defaultOrder.orderAfterOtherSide(this);
  }

  /** The position of the command that the timeline counted last. */
  public StreamPosition position() {
    return new StreamPosition(
        id, timeline.failure(), timeline.batchStart(), timeline.isInOrder() ? timeline : null);
  }

  /** Whether all its work is complete. A true answer is traced as a sync. */
  public boolean query(TraceEmitter trace) {
    boolean idle = timeline.isIdle();
    if (!idle && timeline.failure().isAbortedAt(timeline.lastTick())) {
      throwIfFailed();
    }
    if (!idle || !defaultOrder.areOthersIdle(this)) {
      return false;
    }
    trace.streamSync(id);
    trace.noteSync(timeline.traced(), timeline.lastTick());
    throwIfFailed();
    return true;
  }

  /** Call this before a timed {@link #synchronize}. See {@link HostWaiter#awaitRoomForFences}. */
  public boolean awaitRoomForFence(Deadline deadline) {
    return waiter.awaitRoomForFences(List.of(timeline), deadline);
  }

  /**
   * Waits for all its work, and returns false if the deadline comes first. On the default stream,
   * it waits for the blocking streams too.
   */
  public boolean synchronize(TraceEmitter trace, Deadline deadline) {
    try (HostWait wait = waiter.begin(trace, deadline)) {
      addTo(wait);
      if (kind == StreamKind.DEFAULT) {
        defaultOrder.forEachBlocking(
            other ->
                wait.addStream(other.id, other.timeline.timepointFor(other.timeline.lastTick())));
      }
      failures.rethrow(wait.await(Timepoint::isAborted));
      return wait.isComplete();
    }
  }

  @Override
  public String toString() {
    return "stream " + id;
  }

  /** The default stream's rule applies here, since a pinned wait is traced as an event's record. */
  void addTo(HostWait wait) {
    defaultOrder.orderAfterOtherSide(this);
    wait.addStream(id, timeline);
  }

  /** Whether it is the default stream or a blocking stream. */
  boolean hasDefaultStreamRule() {
    return kind == StreamKind.DEFAULT || kind == StreamKind.BLOCKING;
  }

  private void throwIfFailed() {
    failures.rethrow(timeline.failure().at(timeline.lastTick()));
  }
}
