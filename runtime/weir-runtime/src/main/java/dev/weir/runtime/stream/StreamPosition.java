package dev.weir.runtime.stream;

import dev.weir.runtime.timeline.StickyFailure;
import dev.weir.runtime.timeline.StreamTimeline;
import org.jspecify.annotations.Nullable;

/**
 * Where a command is in its stream.
 *
 * @param stream the stream's id in the trace
 * @param failure receives the command's failure; in a graph, it is that of the replaying stream
 * @param batchStart the tick from which the failure would stick
 * @param inOrder the stream's timeline, if all its earlier ticks happen before the command in the
 *     trace. They do not on an unordered stream, or on a side branch of a graph
 */
public record StreamPosition(
    String stream, StickyFailure failure, long batchStart, @Nullable StreamTimeline inOrder) {
  /** The same position, for a command on a side branch of the graph that is replayed here. */
  public StreamPosition onBranch(String branch) {
    return new StreamPosition(branch, failure, batchStart, null);
  }
}
