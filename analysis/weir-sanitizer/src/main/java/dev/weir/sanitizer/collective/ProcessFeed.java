package dev.weir.sanitizer.collective;

import dev.weir.trace.TraceEvent;
import java.util.function.ObjLongConsumer;

/** Takes one process's events to a {@link CollectiveMatcher}, in the order of its trace. */
public interface ProcessFeed extends ObjLongConsumer<TraceEvent> {
  /** Takes the event at a line of the trace. Events that do not concern groups are passed over. */
  @Override
  void accept(TraceEvent event, long line);

  /** Ends the trace. Later calls, of this and of {@link #accept}, do nothing. */
  void end(TraceEnding ending);
}
