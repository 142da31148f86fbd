package dev.weir.runtime.graph;

import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Node;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What each replay of a graph does: the captured calls that a replay needs. It is immutable. */
final class GraphPlan {
  /** A buffer that must be open for a replay, with the first command that uses it. */
  record RequiredBuffer(BufferAccess access, String command, CapturedCall call) {}

  /** The graph's id. */
  final String graph;

  /** The flags of the stream that it was captured on. */
  final Set<String> driverFlags;

  final List<CapturedCall> calls = new ArrayList<>();
  final List<RequiredBuffer> requiredBuffers;

  /** The calls in the driver's form. The list is complete only if {@link #suitsDriver}. */
  final List<Node> nodes = new ArrayList<>();

  final List<CapturedCall> callOfNode = new ArrayList<>();

  private boolean hasHostCode;

  GraphPlan(String graph, Set<String> driverFlags, List<CapturedCall> captured) {
    this.graph = graph;
    this.driverFlags = driverFlags;
    var awaited = new BitSet();
    Set<BufferAllocation> temporaries = new HashSet<>();
    for (CapturedCall call : captured) {
      if (call.action() instanceof CapturedCall.WaitForEvent(int recordIndex)) {
        awaited.set(recordIndex);
      } else if (call.action() instanceof CapturedCall.FreeBuffer free) {
        temporaries.add(free.allocation());
      }
    }

    Map<BufferAllocation, RequiredBuffer> required = new LinkedHashMap<>();
    int[] callIndex = new int[captured.size()];
    int[] nodeIndex = new int[captured.size()];
    for (int i = 0; i < captured.size(); i++) {
      CapturedCall call = captured.get(i);
      callIndex[i] = calls.size();
      nodeIndex[i] = nodes.size();
      switch (call.action()) {
        case CapturedCall.RecordEvent _ -> {
          if (awaited.get(i)) {
            addNode(call, new Node.Mark(call.branch()));
          }
        }
        case CapturedCall.WaitForEvent(int recordIndex) ->
            addNode(
                with(call, new CapturedCall.WaitForEvent(callIndex[recordIndex])),
                new Node.Wait(call.branch(), nodeIndex[recordIndex]));
        case CapturedCall.Enqueue(StreamCommand command) -> {
          require(required, command.accesses(), command.name(), call);
          if (command instanceof StreamCommand.DeviceCommand onDevice) {
            addNode(call, new Node.Run(call.branch(), onDevice.command()));
          } else {
            hasHostCode = true;
            calls.add(call);
          }
        }
        case CapturedCall.TakeDump(DumpRequest request) -> {
          require(required, request.accesses(), "dump", call);
          calls.add(call);
        }
        case CapturedCall.Allocate(BufferAllocation allocation, boolean reusesBlock) -> {
          if (temporaries.contains(allocation)) {
            calls.add(call);
          } else if (reusesBlock) {
            calls.add(with(call, new CapturedCall.TakeOverBlock(allocation)));
          }
        }
        case CapturedCall.SetRecordedStream(BufferAllocation allocation, _) -> {
          if (temporaries.contains(allocation)) {
            calls.add(call);
          }
        }
        case CapturedCall.TakeOverBlock _, CapturedCall.FreeBuffer _ -> calls.add(call);
      }
    }
    required.keySet().removeAll(temporaries);
    requiredBuffers = List.copyOf(required.values());
  }

  /**
   * Callbacks and library calls need the host at each replay, so a driver's graph cannot hold them.
   * Nor can it hold a kind of command that is newer than the driver.
   */
  boolean suitsDriver(Context context) {
    return !hasHostCode
        && !nodes.isEmpty()
        && nodes.stream()
            .allMatch(node -> !(node instanceof Node.Run run) || context.canCompile(run.command()));
  }

  private void addNode(CapturedCall call, Node node) {
    calls.add(call);
    nodes.add(node);
    callOfNode.add(call);
  }

  private static CapturedCall with(CapturedCall call, CapturedCall.Action action) {
    return new CapturedCall(call.branch(), call.callStack(), action);
  }

  private static void require(
      Map<BufferAllocation, RequiredBuffer> required,
      List<BufferAccess> accesses,
      String command,
      CapturedCall call) {
    for (BufferAccess access : accesses) {
      required.putIfAbsent(access.allocation(), new RequiredBuffer(access, command, call));
    }
  }
}
