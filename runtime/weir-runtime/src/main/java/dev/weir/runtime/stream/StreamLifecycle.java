package dev.weir.runtime.stream;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TraceIds;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Creates, drains, aborts and destroys a device's streams. Guarded by the device's lock. */
public final class StreamLifecycle {
  private final DefaultStreamOrder defaultOrder = new DefaultStreamOrder();
  private final QueuePool queues;
  private final List<BlockPool> blockPools;
  private final HostWaiter waiter;
  private final ThrownFailures failures;
  private final TraceIds ids;

  /**
   * The block pools are told when a stream is destroyed, since they keep blocks for each stream.
   */
  public StreamLifecycle(
      QueuePool queues,
      List<BlockPool> blockPools,
      HostWaiter waiter,
      ThrownFailures failures,
      TraceIds ids) {
    this.queues = queues;
    this.blockPools = blockPools;
    this.waiter = waiter;
    this.failures = failures;
    this.ids = ids;
  }

  /** Creates a stream on a queue from the pool. */
  public StreamState create(
      OwnedStreams owned, String name, StreamOptions options, TraceEmitter trace) {
    defaultOrder.requireRoomFor(options.kind());
    String id = ids.newStreamId(name);
    return register(owned, name, id, options, queues.lease(owned.leaseHolder, id, options), trace);
  }

  /** Creates a stream on a queue that someone else made. */
  public StreamState wrap(
      OwnedStreams owned, String name, MemorySegment handle, TraceEmitter trace) {
    if (queues.hasHandle(handle)) {
      throw new IllegalArgumentException(
          "that handle is of a closed stream, and is the pool's again");
    }
    String id = ids.newStreamId(name);
    QueueLease lease = queues.wrap(owned.leaseHolder, id, handle);
    return register(owned, name, id, StreamOptions.STANDARD.exclusive(), lease, trace);
  }

  /** Drains a stream and destroys it. Every thread that calls this waits; the first destroys it. */
  public void close(StreamState stream, TraceEmitter trace) {
    if (stream.destroyed) {
      return;
    }
    stream.closing = true;
    var steps = new FailureCollector();
    HostWait wait = waiter.begin(trace);
    steps.attempt(() -> drain(stream, wait));
    steps.attempt(() -> destroy(stream, wait.isComplete(), trace));
    steps.throwIfAny();
  }

  /** Fails a stream's unfinished work, and destroys the stream without waiting. */
  public void abort(StreamState stream, String callSite, TraceEmitter trace) {
    if (stream.destroyed) {
      return;
    }
    stream.closing = true;
    var cause =
        new DeviceException(stream + " was aborted at " + callSite + ", before this work was done");
    var steps = new FailureCollector();
    steps.attempt(() -> stream.timeline().abort(cause));
    steps.attempt(() -> destroy(stream, false, trace));
    steps.throwIfAny();
  }

  /** Closes all of an owner's streams, and waits for the work that its aborted streams left. */
  public void closeAll(OwnedStreams owned, TraceEmitter trace, FailureCollector steps) {
    steps.attemptEach(owned.streams, stream -> close(stream, trace));
    steps.attempt(() -> owned.orphanedWork.drain(trace));
    steps.attempt(queues::releaseFinishedOrphans);
  }

  private StreamState register(
      OwnedStreams owned,
      String name,
      String id,
      StreamOptions options,
      QueueLease lease,
      TraceEmitter trace) {
    var stream = new StreamState(owned, name, id, options, lease, defaultOrder, waiter, failures);
    owned.streams.add(stream);
    defaultOrder.add(stream);
    trace.streamCreate(id, options.kind(), owned.owner.model());
    return stream;
  }

  private void drain(StreamState stream, HostWait wait) {
    try (wait) {
      stream.addTo(wait);
      DeviceException failure = wait.await(_ -> stream.timeline().failure().isStreamAborted());
      if (!wait.isComplete()) {
        failures.rethrow(failure);
      }
      failures.rethrowIfNew(failure);
    }
  }

  private void destroy(StreamState stream, boolean drained, TraceEmitter trace) {
    if (stream.destroyed) {
      return;
    }
    StreamTimeline timeline = stream.timeline();
    waiter.beforeStreamChange(stream.id(), stream.hasDefaultStreamRule());
    stream.destroyed = true;
    stream.siblings.streams.remove(stream);
    var unfinished = new PendingWork();
    if (!drained) {
      // Adopting the work records an event in the trace, and the default stream's rule applies to
      // it.
      unfinished = defaultOrder.otherSide(stream);
      unfinished.add(timeline, timeline.lastTick());
      stream.siblings.orphanedWork.adopt(stream.id(), unfinished, trace);
    }
    defaultOrder.remove(stream, unfinished);
    trace.streamDestroy(stream.id());
    var steps = new FailureCollector();
    steps.attempt(() -> queues.release(stream.lease()));
    steps.attemptEach(blockPools, pool -> pool.reclaimFrom(timeline));
    steps.throwIfAny();
  }
}
