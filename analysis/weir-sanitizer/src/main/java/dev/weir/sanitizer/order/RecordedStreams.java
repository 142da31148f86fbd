package dev.weir.sanitizer.order;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The streams that {@code record_stream} has named for one buffer. The allocator waits for them
 * before it reuses the buffer's memory.
 */
public final class RecordedStreams {
  private final EpochTable epochTable;
  private final Set<StreamOrder> streams = new LinkedHashSet<>();

  /**
   * The work of streams that the trace can no longer name, joined so that the set holds only live
   * ones.
   */
  private final CausalPast enqueuedOnForgotten;

  /** Creates an empty set. */
  public RecordedStreams(EpochTable epochTable) {
    this.epochTable = epochTable;
    enqueuedOnForgotten = new CausalPast(epochTable);
  }

  /** Adds a stream, and returns whether it was absent. */
  public boolean add(StreamOrder stream) {
    return streams.add(stream);
  }

  /** Removes a stream, if it is here. */
  public void remove(StreamOrder stream) {
    streams.remove(stream);
  }

  /** Everything enqueued on these streams. */
  public CausalPast enqueued() {
    var enqueued = new CausalPast(epochTable);
    enqueued.join(enqueuedOnForgotten);
    streams.forEach(stream -> enqueued.join(stream.enqueued));
    return enqueued;
  }

  /** Registers the root that only this set keeps alive. */
  public void addRoots(ClockCompactor compactor) {
    for (var each = streams.iterator(); each.hasNext(); ) {
      StreamOrder stream = each.next();
      if (stream.forgotten) {
        enqueuedOnForgotten.join(stream.enqueued);
        each.remove();
      }
    }
    compactor.addRoot(enqueuedOnForgotten);
    compactor.addEffort(streams.size());
  }
}
