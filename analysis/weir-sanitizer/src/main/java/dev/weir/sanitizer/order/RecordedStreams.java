package dev.weir.sanitizer.order;

import java.util.LinkedHashSet;
import java.util.Set;

/** The streams that an allocator will wait for before it reuses one buffer. */
public final class RecordedStreams {
  private final EpochTable timeline;
  private final Set<StreamOrder> streams = new LinkedHashSet<>();

  /** Streams that nothing can name any more are summed here, so that the set follows what lives. */
  private final CausalPast givenToForgotten;

  /** None yet. */
  public RecordedStreams(EpochTable timeline) {
    this.timeline = timeline;
    givenToForgotten = new CausalPast(timeline);
  }

  /** Adds a stream, and says whether it is new here. */
  public boolean add(StreamOrder stream) {
    return streams.add(stream);
  }

  /** Removes a stream, if it is here. */
  public void remove(StreamOrder stream) {
    streams.remove(stream);
  }

  /** All that these streams have been given. */
  public CausalPast given() {
    var given = new CausalPast(timeline);
    given.include(givenToForgotten);
    streams.forEach(stream -> given.include(stream.given));
    return given;
  }

  /** Counts the frontiers that only this keeps alive. */
  public void addTo(ClockCompactor census) {
    for (var each = streams.iterator(); each.hasNext(); ) {
      StreamOrder stream = each.next();
      if (stream.forgotten) {
        givenToForgotten.include(stream.given);
        each.remove();
      }
    }
    census.add(givenToForgotten);
    census.charge(streams.size());
  }
}
