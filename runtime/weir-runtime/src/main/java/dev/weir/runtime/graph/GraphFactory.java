package dev.weir.runtime.graph;

import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.memory.MemoryArena;
import dev.weir.runtime.memory.OwnedMemory;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TraceIds;
import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Starts captures, and turns the finished ones into graphs. Guarded by the device's lock. */
public final class GraphFactory {
  private final CaptureRegistry captures;
  private final Context context;
  private final CachingAllocator allocator;
  private final QueuePool queues;
  private final HostWaiter waiter;
  private final TraceIds ids;

  public GraphFactory(
      CaptureRegistry captures,
      Context context,
      CachingAllocator allocator,
      QueuePool queues,
      HostWaiter waiter,
      TraceIds ids) {
    this.captures = captures;
    this.context = context;
    this.allocator = allocator;
    this.queues = queues;
    this.waiter = waiter;
    this.ids = ids;
  }

  /** Starts a capture on the current thread. The caller must {@link CaptureRegistry#end} it. */
  public GraphCapture beginCapture(
      OwnerStatus owner, OwnedMemory memory, String name, String callSite, StreamState first) {
    captures.requireThreadNotCapturing("capture", "graph " + name);
    String id = ids.newGraphId(name);
    MemoryArena arena = allocator.newArena(memory, "graph " + id, callSite);
    var capture = new GraphCapture(owner, id, callSite, allocator, arena);
    captures.begin(capture, first);
    return capture;
  }

  /** Checks a capture and makes a graph of it, in the driver's own form where that is possible. */
  public GraphState finishCapture(GraphCapture capture, OwnedGraphs owned, TraceEmitter trace) {
    GraphPlan plan = capture.plan();
    List<StreamState> branches = capture.branches();
    Executable executable = plan.suitsDriver(context) ? compile(plan, branches) : null;
    var sideIds = new ArrayList<String>();
    var sideLeases = new ArrayList<QueueLease>();
    for (StreamState side : branches.subList(1, branches.size())) {
      sideIds.add(ids.newStreamId(side.name()));
      if (executable == null) {
        sideLeases.add(side.lease().branch());
      }
      trace.streamCreate(sideIds.getLast(), StreamKind.INDEPENDENT, owned.owner.model());
    }
    var graph =
        new GraphState(
            owned,
            plan,
            capture.memory,
            executable,
            new GraphTraceIds(sideIds),
            sideLeases,
            queues,
            waiter);
    owned.graphs.add(graph);
    capture.commit(trace);
    return graph;
  }

  private @Nullable Executable compile(GraphPlan plan, List<StreamState> branches) {
    List<CommandQueue> branchQueues =
        branches.stream().map(stream -> stream.timeline().queue()).toList();
    return context.compile(branchQueues, List.copyOf(plan.nodes)).orElse(null);
  }
}
