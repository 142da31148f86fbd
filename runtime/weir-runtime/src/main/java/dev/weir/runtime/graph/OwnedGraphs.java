package dev.weir.runtime.graph;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.LinkedHashSet;
import java.util.Set;

/** The open graphs of one owner. Guarded by the device's lock. */
public final class OwnedGraphs {
  final OwnerStatus owner;
  final Set<GraphState> graphs = new LinkedHashSet<>();

  public OwnedGraphs(OwnerStatus owner) {
    this.owner = owner;
  }

  public int count() {
    return graphs.size();
  }

  /** Rejects further replays, and waits for those that are pending. */
  public void drainAll(TraceEmitter trace, FailureCollector failures) {
    failures.attemptEach(graphs, graph -> graph.drain(trace));
  }

  public void closeAll(TraceEmitter trace, FailureCollector failures) {
    failures.attemptEach(graphs, graph -> graph.close(trace));
  }
}
