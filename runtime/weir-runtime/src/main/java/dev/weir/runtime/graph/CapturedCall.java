package dev.weir.runtime.graph;

import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.memory.BufferAllocation;
import java.util.List;

/**
 * One call that the program made during a graph capture.
 *
 * @param branch the index of its stream among those in the capture; the capturing stream is 0
 */
record CapturedCall(int branch, List<String> callStack, Action action) {
  /** What the call does. */
  sealed interface Action {}

  record Enqueue(StreamCommand command) implements Action {}

  /** It takes effect only in a replay during a dumped step. */
  record TakeDump(DumpRequest request) implements Action {}

  record RecordEvent() implements Action {}

  /** Waits for the {@link RecordEvent} at an earlier index. */
  record WaitForEvent(int recordIndex) implements Action {}

  // A replay only traces the remaining actions, since a graph's memory keeps its addresses.

  /** The block is reused if an earlier buffer of the capture had it. */
  record Allocate(BufferAllocation allocation, boolean reusesBlock) implements Action {}

  /** An output of the graph takes over a reused block, and so is not valid before this point. */
  record TakeOverBlock(BufferAllocation allocation) implements Action {}

  /** A free that is not in its branch's order happens after all the uses of the buffer. */
  record FreeBuffer(BufferAllocation allocation, boolean inOrder) implements Action {}

  record SetRecordedStream(BufferAllocation allocation, boolean recorded) implements Action {}

  /** The words that follow the command's name in a message. */
  String capturedAt() {
    return callStack.isEmpty() ? "" : ", captured at " + callStack.getFirst() + ",";
  }
}
