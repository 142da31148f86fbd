package dev.weir.trace.collective;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent.Collective;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;

/** The inputs that a collective reads on one rank, and the outputs that it writes there. */
public record CollectiveAccesses(List<Access> reads, List<Access> writes) {
  /** Applies the rule of the call's kind to its rank. */
  public static CollectiveAccesses of(Collective call) {
    boolean root = Objects.equals(call.peer(), call.rank());
    List<Access> inputs = call.inputs();
    List<Access> outputs = call.outputs();
    return switch (call.kind()) {
      case ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL, OTHER -> of(inputs, outputs);
      case BROADCAST -> root ? of(inputs, List.of()) : of(List.of(), outputs);
      case REDUCE -> of(inputs, root ? outputs : scratchSpace(call));
      case GATHER -> of(inputs, root ? outputs : List.of());
      case SCATTER -> of(root ? inputs : List.of(), outputs);
      case SEND -> of(inputs, List.of());
      case RECEIVE -> of(List.of(), outputs);
      case BARRIER -> of(List.of(), List.of());
    };
  }

  /** An update in place counts only as a write. */
  private static CollectiveAccesses of(List<Access> reads, List<Access> writes) {
    var written = new HashSet<>(AccessList.compact(writes));
    List<StridedAccess> onlyRead =
        AccessList.compact(reads).stream().filter(read -> !written.contains(read)).toList();
    return new CollectiveAccesses(AccessList.of(onlyRead), writes);
  }

  /** Away from the root, gloo keeps partial results in a reduction's output, and NCCL does not. */
  private static List<Access> scratchSpace(Collective call) {
    return Backend.of(call) == Backend.NCCL
        ? List.of()
        : AccessList.of(
            AccessList.compact(call.outputs()).stream().map(CollectiveAccesses::assumed).toList());
  }

  private static StridedAccess assumed(StridedAccess access) {
    return new StridedAccess(
        access.buffer(), access.offset(), access.run(), access.counts(), access.strides(), true);
  }
}
