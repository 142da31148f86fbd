package dev.weir.runtime;

import java.util.List;

/**
 * One captured call.
 *
 * @param branch its stream's place among those that the capture took in; the first is 0
 * @param site the frames that made it
 */
record Step(int branch, List<String> site, Action action) {
  /** What a step does. */
  sealed interface Action {}

  record Run(Job job) implements Action {}

  /** Done only in a step that is dumped, when the replay goes step by step. */
  record Dump(Dumps.Request request) implements Action {}

  record Mark() implements Action {}

  /** Waits for the mark at an earlier index. */
  record Wait(int mark) implements Action {}

  // The rest are only traced, since a graph's memory stays put.

  /** A second-hand block is one that an earlier buffer of the capture had. */
  record Allocate(Allocation allocation, boolean secondHand) implements Action {}

  /** An output of the graph takes over a second-hand block, and so is not valid before here. */
  record TakeOver(Allocation allocation) implements Action {}

  /** Unless it is in its branch's order, it waits for all the buffer's users. */
  record Free(Allocation allocation, boolean inOrder) implements Action {}

  record RecordStream(Allocation allocation, boolean record) implements Action {}
}
