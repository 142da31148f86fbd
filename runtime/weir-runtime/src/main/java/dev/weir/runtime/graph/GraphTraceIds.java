package dev.weir.runtime.graph;

import dev.weir.runtime.tracing.TraceEmitter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The streams and events that stand for a graph's branches and waits in the trace. Every replay
 * uses the same ones. An event gets its id at its first use, so that ids enter the trace in order,
 * which makes them cheap for the sanitizer to remember.
 */
final class GraphTraceIds {
  private static final int END_OF_REPLAY = -1;

  private final List<String> sideStreams;
  private final Map<Integer, String> events = new LinkedHashMap<>();

  GraphTraceIds(List<String> sideStreams) {
    this.sideStreams = sideStreams;
  }

  int sideBranches() {
    return sideStreams.size();
  }

  /** The stream of a branch other than the first. Any thread may ask. */
  String streamOf(int branch) {
    return sideStreams.get(branch - 1);
  }

  /** The event that the call at this index of the plan records. The emitter must be on. */
  String eventOf(int recordIndex, TraceEmitter trace) {
    return events.computeIfAbsent(recordIndex, _ -> trace.newSyntheticId());
  }

  /** The event that each traced replay records at its end. The emitter must be on. */
  String endEvent(TraceEmitter trace) {
    return eventOf(END_OF_REPLAY, trace);
  }

  /** The event at the end of the latest traced replay, or null if no replay was traced. */
  @Nullable String recordedEndEvent() {
    return events.get(END_OF_REPLAY);
  }

  /** Says which streams are the branches of a replay, so that a fix can name the replay. */
  void startReplay(String stream, TraceEmitter trace) {
    trace.branchStart(stream, stream);
    sideStreams.forEach(side -> trace.branchStart(side, stream));
  }

  void destroy(TraceEmitter trace) {
    events.values().forEach(trace::eventDestroy);
    sideStreams.forEach(trace::streamDestroy);
  }
}
