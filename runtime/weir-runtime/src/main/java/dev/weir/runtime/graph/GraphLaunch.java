package dev.weir.runtime.graph;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.command.CommandInterceptor;
import dev.weir.runtime.command.CommandKind;
import dev.weir.runtime.command.CommandObserver;
import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Enqueues one replay of a graph, and traces it as the commands that it consists of. A failure on
 * any branch belongs to the replaying stream, so the graph itself stays usable. Guarded by the
 * device's lock.
 */
final class GraphLaunch {
  /** A branch of the replay as the destination of one captured call. */
  private record BranchDestination(
      StreamTimeline timeline,
      StreamPosition position,
      List<String> callStack,
      TraceEmitter dumpTrace)
      implements CommandInterceptor.CommandDestination {
    /** The stream was prepared once, for the whole replay. */
    @Override
    public void prepareEnqueue() {}
  }

  private final GraphPlan plan;
  private final GraphTraceIds traceIds;
  private final StreamState stream;
  private final StreamPosition position;
  private final TraceEmitter trace;

  GraphLaunch(
      GraphPlan plan,
      GraphTraceIds traceIds,
      StreamState stream,
      StreamPosition position,
      TraceEmitter trace) {
    this.plan = plan;
    this.traceIds = traceIds;
    this.stream = stream;
    this.position = position;
    this.trace = trace;
  }

  /** Enqueues the driver's own graph, as one command. */
  void enqueueWhole(Executable executable, CommandQueue queue) {
    for (int i = 0; trace.isOn() && i < plan.calls.size(); i++) {
      CapturedCall call = plan.calls.get(i);
      if (call.action() instanceof CapturedCall.Enqueue(StreamCommand command)) {
        traceOf(call).launch(positionOf(call).stream(), command.name(), command.accesses());
      } else {
        traceCall(i);
      }
    }
    executable.replay(
        queue,
        new CommandObserver(position, CommandKind.GRAPH, plan.graph, trace),
        node -> observerOf(plan.callOfNode.get(node)));
  }

  /**
   * Enqueues each call by itself. If the driver refuses one, the stream fails, since part of a
   * graph is of no use.
   *
   * @param sides the timeline for each branch but the first
   */
  void enqueueOneByOne(List<StreamTimeline> sides, @Nullable CommandInterceptor interceptor) {
    Map<Integer, Timepoint> recorded = new HashMap<>();
    var failures = new FailureCollector();
    boolean refused = false;
    for (int i = 0; i < plan.calls.size(); i++) {
      if (!refused) {
        try {
          enqueueCall(i, sides, recorded, interceptor);
        } catch (RuntimeException refusal) {
          refused = true;
          failures.add(refusal);
          failStream(refusal);
        }
      }
      // This goes on after a refusal, so that the trace has the graph's joins and frees.
      if (trace.isOn()) {
        traceCall(i);
      }
    }
    failures.attemptEach(recorded.values(), Timepoint::release);
    failures.throwIfAny();
  }

  private void enqueueCall(
      int index,
      List<StreamTimeline> sides,
      Map<Integer, Timepoint> recorded,
      @Nullable CommandInterceptor interceptor) {
    CapturedCall call = plan.calls.get(index);
    StreamTimeline branch = call.branch() == 0 ? stream.timeline() : sides.get(call.branch() - 1);
    if (call.action() instanceof CapturedCall.Enqueue(StreamCommand command)) {
      if (interceptor == null) {
        command.enqueue(branch.nextCommand(), observerOf(call));
      } else {
        interceptor.intercept(
            command,
            destinationOf(call, branch),
            () -> command.enqueue(branch.nextCommand(), observerOf(call)));
      }
    } else if (call.action() instanceof CapturedCall.TakeDump(DumpRequest request)) {
      if (interceptor != null) {
        interceptor.interceptDump(request, destinationOf(call, branch));
      }
    } else if (call.action() instanceof CapturedCall.RecordEvent) {
      recorded.put(index, branch.mark());
    } else if (call.action() instanceof CapturedCall.WaitForEvent(int recordIndex)) {
      branch.orderAfter(Objects.requireNonNull(recorded.get(recordIndex)));
    }
  }

  /** Traces any call but a command or a dump, which are traced as they are enqueued. */
  private void traceCall(int index) {
    CapturedCall call = plan.calls.get(index);
    String branch = positionOf(call).stream();
    TraceEmitter replayed = traceOf(call);
    switch (call.action()) {
      case CapturedCall.Enqueue _, CapturedCall.TakeDump _ -> {}
      case CapturedCall.RecordEvent _ ->
          replayed.eventRecord(traceIds.eventOf(index, trace), branch);
      case CapturedCall.WaitForEvent(int recordIndex) ->
          replayed.eventWait(traceIds.eventOf(recordIndex, trace), branch);
      case CapturedCall.Allocate(BufferAllocation allocation, _) -> {
        replayed.alloc(allocation, branch);
        replayed.uninitialized(allocation);
      }
      case CapturedCall.TakeOverBlock(BufferAllocation allocation) -> {
        // The buffer outlives the replay, so this is a write that every use must happen after.
        if (!allocation.isClosed()) {
          replayed.syntheticWrite(branch, "allocate", allocation);
          replayed.uninitialized(allocation);
        }
      }
      case CapturedCall.FreeBuffer(BufferAllocation allocation, boolean inOrder) ->
          replayed.free(allocation, inOrder ? branch : null);
      case CapturedCall.SetRecordedStream(BufferAllocation allocation, boolean recorded) ->
          replayed.recordStream(allocation, branch, recorded);
    }
  }

  private void failStream(RuntimeException refusal) {
    String message =
        "a replay of graph %s on %s was cut short: %s"
            .formatted(plan.graph, stream, refusal.getMessage());
    position.failure().fail(position.batchStart(), new DeviceException(message, refusal));
  }

  private BranchDestination destinationOf(CapturedCall call, StreamTimeline branch) {
    return new BranchDestination(branch, positionOf(call), call.callStack(), traceOf(call));
  }

  /** Any thread may call it, without the lock. */
  private CommandObserver observerOf(CapturedCall call) {
    StreamCommand command = ((CapturedCall.Enqueue) call.action()).command();
    return new CommandObserver(
        positionOf(call),
        command.kind(),
        command.name(),
        traceOf(call),
        () -> " of graph " + plan.graph + call.capturedAt());
  }

  private TraceEmitter traceOf(CapturedCall call) {
    return trace.replaying(call.callStack());
  }

  private StreamPosition positionOf(CapturedCall call) {
    return call.branch() == 0 ? position : position.onBranch(traceIds.streamOf(call.branch()));
  }
}
