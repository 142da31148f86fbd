package dev.weir.runtime.graph;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.command.CommandInterceptor;
import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.memory.MemoryArena;
import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Records the calls that one thread makes while it captures a graph. The driver sees none of them
 * until the capture is complete, so the same rules hold on every device. Each stream that takes
 * part is a <em>branch</em>. Guarded by the device's lock.
 */
public final class GraphCapture implements CommandInterceptor, BufferAllocation.PendingGraph {
  /**
   * A recording of an event in a capture.
   *
   * @param index its place among the capture's calls
   * @param commands the vector clock of the commands that it stands for
   */
  record Recording(GraphCapture capture, int index, Map<Integer, Integer> commands)
      implements EventState.CapturedRecording {
    @Override
    public String graph() {
      return capture.graph;
    }

    @Override
    public boolean isDiscarded() {
      return capture.discarded;
    }
  }

  final GraphMemory memory;

  private final OwnerStatus owner;
  private final String graph;
  private final String callSite;
  private final CaptureClocks clocks = new CaptureClocks();
  private final List<StreamState> branches = new ArrayList<>();
  private final List<CapturedCall> calls = new ArrayList<>();
  private boolean committed;

  /** Read through an event by the streams of other devices, under their own locks. */
  private volatile boolean discarded;

  GraphCapture(
      OwnerStatus owner,
      String graph,
      String callSite,
      CachingAllocator allocator,
      MemoryArena arena) {
    this.owner = owner;
    this.graph = graph;
    this.callSite = callSite;
    memory = new GraphMemory(allocator, arena, clocks);
  }

  @Override
  public String graph() {
    return graph;
  }

  @Override
  public void intercept(StreamCommand command, CommandDestination destination, Runnable enqueue) {
    addWork(destination, command.accesses(), new CapturedCall.Enqueue(command));
  }

  @Override
  public void interceptDump(DumpRequest request, CommandDestination destination) {
    addWork(destination, request.accesses(), new CapturedCall.TakeDump(request));
  }

  public void addRecord(StreamState stream, EventState event) {
    int branch = branches.indexOf(stream);
    add(branch, new CapturedCall.RecordEvent());
    event.recordInCapture(new Recording(this, calls.size() - 1, clocks.snapshot(branch)));
  }

  /** It may release the lock to get memory. */
  public BufferAllocation addAllocation(StreamState stream, String name, long bytes) {
    int branch = branches.indexOf(stream);
    BufferAllocation allocation = memory.allocate(branch, name, bytes);
    allocation.setPendingGraph(this);
    add(branch, new CapturedCall.Allocate(allocation, memory.reusesBlock(allocation)));
    return allocation;
  }

  public void addFree(StreamState stream, BufferAllocation allocation) {
    if (allocation.pendingGraph() != this) {
      throw new IllegalStateException(
          "buffer %s was not allocated in the capture of graph %s, so a second replay would free it again; free it after the last replay"
              .formatted(allocation.id(), graph));
    }
    int branch = branches.indexOf(stream);
    memory.free(branch, allocation);
    add(branch, new CapturedCall.FreeBuffer(allocation, true));
  }

  @Override
  public void addClose(BufferAllocation allocation) {
    memory.close(allocation);
    add(0, new CapturedCall.FreeBuffer(allocation, false));
  }

  public void addRecordStream(StreamState stream, BufferAllocation allocation, boolean recorded) {
    int branch = branches.indexOf(stream);
    memory.recordStream(branch, allocation, recorded);
    add(branch, new CapturedCall.SetRecordedStream(allocation, recorded));
  }

  List<StreamState> branches() {
    return branches;
  }

  void addBranch(StreamState stream) {
    if (stream.owner() != owner) {
      throw new IllegalArgumentException(
          "%s belongs to %s, and graph %s can capture only streams of %s"
              .formatted(stream, stream.owner(), graph, owner));
    }
    if (stream.kind() == StreamKind.DEFAULT || stream.kind() == StreamKind.UNORDERED) {
      throw new IllegalArgumentException(
          "%s is of kind %s, and only independent and blocking streams can be captured"
              .formatted(stream, stream.kind()));
    }
    branches.add(stream);
  }

  /** The event's latest recording, which must be in this capture. */
  Recording requireRecorded(EventState event) {
    if (event.capturedRecording() instanceof Recording recording && recording.capture == this) {
      return recording;
    }
    throw new IllegalStateException(
        "%s was not recorded in the capture of graph %s, so a replay could not wait for it; wait for it before the replay"
            .formatted(event, graph));
  }

  void addWait(StreamState stream, Recording recording) {
    int branch = branches.indexOf(stream);
    clocks.addWait(branch, recording.commands);
    add(branch, new CapturedCall.WaitForEvent(recording.index));
  }

  /** Checks that the capture is complete, and plans its replays. */
  GraphPlan plan() {
    branches.forEach(StreamState::requireOpen);
    requireJoined();
    return new GraphPlan(graph, branches.getFirst().options().driverFlags(), calls);
  }

  /**
   * The graph exists. The buffers that were not freed are its outputs, and are valid from now on.
   */
  void commit(TraceEmitter trace) {
    committed = true;
    for (CapturedCall call : calls) {
      if (call.action() instanceof CapturedCall.Allocate(BufferAllocation allocation, _)) {
        allocation.setPendingGraph(null);
        if (!allocation.isClosed()) {
          trace.at(call.callStack()).alloc(allocation, null);
          trace.uninitialized(allocation);
        }
      }
    }
  }

  void end(TraceEmitter trace) {
    discarded = !committed;
    try {
      if (discarded) {
        memory.release(trace);
      }
    } finally {
      // An event that was recorded here keeps this object alive, and should not keep the calls.
      calls.clear();
    }
  }

  IllegalStateException notAllowedError(String verb, Object object) {
    return new IllegalStateException(
        "cannot %s %s while graph %s is being captured, at %s; captured work does not run until it is replayed, so make this call after the capture"
            .formatted(verb, object, graph, callSite));
  }

  IllegalStateException otherThreadError(StreamState stream) {
    return new IllegalStateException(
        "%s is being captured into graph %s by another thread, at %s, and takes no other work until that ends"
            .formatted(stream, graph, callSite));
  }

  IllegalStateException notJoinedError(StreamState stream) {
    return new IllegalStateException(
        "%s is not part of the capture of graph %s, so its work would run once now and never be replayed; first make it wait for an event recorded in the capture: %s.waitFor(%s.record())"
            .formatted(stream, graph, stream.name(), branches.getFirst().name()));
  }

  private void addWork(
      CommandDestination destination, List<BufferAccess> accesses, CapturedCall.Action action) {
    int branch = 0;
    while (branches.get(branch).timeline() != destination.timeline()) {
      branch++;
    }
    clocks.addCommand(branch);
    for (BufferAccess access : accesses) {
      memory.usedOn(branch, access.allocation());
    }
    calls.add(new CapturedCall(branch, destination.callStack(), action));
  }

  private void add(int branch, CapturedCall.Action action) {
    calls.add(new CapturedCall(branch, CallSites.capture(), action));
  }

  /**
   * Checks that all work happens before the end of the first branch. It walks backwards, and keeps
   * for each branch the last call that the first branch waits for, directly or not.
   */
  private void requireJoined() {
    int[] lastJoined = new int[branches.size()];
    Arrays.fill(lastJoined, -1);
    lastJoined[0] = calls.size();
    for (int i = calls.size() - 1; i >= 0; i--) {
      CapturedCall call = calls.get(i);
      boolean isWork =
          call.action() instanceof CapturedCall.Enqueue
              || call.action() instanceof CapturedCall.TakeDump
              || call.action() instanceof CapturedCall.WaitForEvent;
      if (isWork && i > lastJoined[call.branch()]) {
        throw neverJoinsError(call);
      }
      if (call.action() instanceof CapturedCall.WaitForEvent(int recordIndex)) {
        int other = calls.get(recordIndex).branch();
        lastJoined[other] = Math.max(lastJoined[other], recordIndex);
      }
    }
  }

  private IllegalStateException neverJoinsError(CapturedCall call) {
    StreamState stream = branches.get(call.branch());
    StreamState first = branches.getFirst();
    return new IllegalStateException(
        "%s never joins back into graph %s: nothing makes %s wait for the work enqueued on it at %s; end the capture with %s.waitFor(%s.record())"
            .formatted(
                stream,
                graph,
                first,
                call.callStack().isEmpty() ? callSite : call.callStack().getFirst(),
                first.name(),
                stream.name()));
  }
}
