package dev.weir.runtime.graph;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.command.CommandInterceptor;
import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The state behind a {@code Graph}. It validates each replay, orders it after the previous one, and
 * releases the graph in the end. Guarded by the device's lock.
 *
 * <p>A replay's first branch is the replaying stream. Each other branch is a logical stream of the
 * graph's own. So it has only the order that was captured, and none with later work on the stream
 * that it was captured from. If the driver has no graphs, it shares that stream's queue.
 */
public final class GraphState {
  private final OwnedGraphs siblings;
  private final GraphPlan plan;
  private final GraphMemory memory;
  private final @Nullable Executable executable;
  private final GraphTraceIds traceIds;

  /** One for each branch but the first, or none if there is an executable. */
  private final List<QueueLease> sideLeases;

  private final QueuePool queues;
  private final HostWaiter waiter;

  // Where the latest replay ends.
  private @Nullable StreamTimeline lastStream;
  private long lastTick;

  private boolean closing;
  private boolean released;

  GraphState(
      OwnedGraphs siblings,
      GraphPlan plan,
      GraphMemory memory,
      @Nullable Executable executable,
      GraphTraceIds traceIds,
      List<QueueLease> sideLeases,
      QueuePool queues,
      HostWaiter waiter) {
    this.siblings = siblings;
    this.plan = plan;
    this.memory = memory;
    this.executable = executable;
    this.traceIds = traceIds;
    this.sideLeases = sideLeases;
    this.queues = queues;
    this.waiter = waiter;
  }

  public String id() {
    return plan.graph;
  }

  public DeviceIdentity device() {
    return siblings.owner.device();
  }

  /**
   * Enqueues one replay on a stream.
   *
   * @param interceptor receives each command, if there is one. A driver's own graph has no place
   *     for that, so the commands are then enqueued one by one
   */
  public void replay(
      StreamState stream, @Nullable CommandInterceptor interceptor, TraceEmitter trace) {
    validate(stream, trace);
    StreamTimeline timeline = stream.timeline();
    // The calls are in an order that also works on one stream. Using the replaying stream is better
    // than waiting behind another stream's work on a side branch's queue.
    List<StreamTimeline> sides =
        sideLeases.stream()
            .map(QueueLease::timeline)
            .map(side -> side.isUncontended() ? side : timeline)
            .toList();
    stream.prepareEnqueue();
    orderAfterLastReplay(stream, trace);
    // The replay gets a tick of its own, at which a failure on any branch is recorded.
    CommandQueue queue = timeline.nextCommand();
    var launch = new GraphLaunch(plan, traceIds, stream, stream.position(), trace);
    if (trace.isOn()) {
      traceIds.startReplay(stream.id(), trace);
    }
    boolean enqueued = false;
    try {
      if (executable == null) {
        launch.enqueueOneByOne(sides, interceptor);
      } else if (interceptor != null) {
        launch.enqueueOneByOne(Collections.nCopies(traceIds.sideBranches(), timeline), interceptor);
      } else {
        launch.enqueueWhole(executable, queue);
      }
      enqueued = true;
    } finally {
      // The side branches of a replay that was cut short may not have joined the first.
      endReplay(stream, enqueued ? List.of() : sides, trace);
    }
    // A fence here lets a wait for this replay end without waiting for later work.
    timeline.mark().release();
  }

  /** Waits for the last replay and releases the graph. Every caller waits; the first releases. */
  public void close(TraceEmitter trace) {
    var failures = new FailureCollector();
    failures.attempt(() -> drain(trace));
    if (!released) {
      released = true;
      siblings.graphs.remove(this);
      traceIds.destroy(trace);
      if (executable != null) {
        failures.attempt(executable::close);
      }
      failures.attemptEach(sideLeases, queues::release);
      failures.attempt(() -> memory.release(trace));
    }
    failures.throwIfAny();
  }

  @Override
  public String toString() {
    return "graph " + id();
  }

  /** Rejects further replays, and waits for those that are pending. */
  void drain(TraceEmitter trace) {
    closing = true;
    var work = new PendingWork();
    if (lastStream != null) {
      work.add(lastStream, lastTick);
    }
    sideLeases.forEach(lease -> work.add(lease.timeline(), lease.timeline().lastTick()));
    try {
      waiter.drain(work);
    } finally {
      String end = traceIds.recordedEndEvent();
      if (end != null && !released) {
        trace.eventSync(end);
      }
    }
  }

  private void validate(StreamState stream, TraceEmitter trace) {
    if (closing) {
      throw siblings.owner.closedError(this);
    }
    siblings.owner.requireOpen();
    if (!stream.timeline().isInOrder()) {
      throw new IllegalArgumentException(
          this + " cannot be replayed on " + stream + ", which is unordered");
    }
    Set<String> flags = stream.options().driverFlags();
    if (!flags.equals(plan.driverFlags)) {
      throw new IllegalArgumentException(
          "%s was captured on a stream with the flags %s, and %s has %s"
              .formatted(this, new TreeSet<>(plan.driverFlags), stream, new TreeSet<>(flags)));
    }
    for (GraphPlan.RequiredBuffer required : plan.requiredBuffers) {
      BufferAllocation allocation = required.access().allocation();
      if (allocation.isClosed()) {
        if (allocation.isUseAFault()) {
          trace
              .replaying(required.call().callStack())
              .launch(stream.id(), required.command(), List.of(required.access()));
        }
        throw new IllegalStateException(
            "%s cannot be replayed: `%s`%s uses buffer %s, which was %s; keep the buffer open, or capture the graph again"
                .formatted(
                    this,
                    required.command(),
                    required.call().capturedAt(),
                    allocation.id(),
                    allocation.describeClose()));
      }
    }
  }

  private void orderAfterLastReplay(StreamState stream, TraceEmitter trace) {
    if (lastStream == null || lastStream == stream.timeline()) {
      return;
    }
    stream.timeline().orderAfter(lastStream, lastTick);
    String end = traceIds.recordedEndEvent();
    if (end != null) {
      trace.eventWait(end, stream.id());
    }
  }

  private void endReplay(StreamState stream, List<StreamTimeline> unjoined, TraceEmitter trace) {
    StreamTimeline timeline = stream.timeline();
    for (GraphPlan.RequiredBuffer required : plan.requiredBuffers) {
      BufferRange range = required.access().range();
      range.usedBy(timeline);
      if (!unjoined.isEmpty()) {
        unjoined.forEach(range::usedBy);
      }
    }
    lastStream = timeline;
    lastTick = timeline.lastTick();
    if (trace.isOn()) {
      trace.branchEnd(stream.id());
      String end = traceIds.endEvent(trace);
      waiter.beforeEventChange(end);
      trace.eventRecord(end, stream.id());
    }
  }
}
