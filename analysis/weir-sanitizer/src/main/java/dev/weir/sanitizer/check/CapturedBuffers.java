package dev.weir.sanitizer.check;

import dev.weir.sanitizer.memory.TrackedBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that live graphs have captured. A replay may use one at any time after its free, so
 * they are remembered here for longer than other freed buffers are.
 */
final class CapturedBuffers {
  private record CapturedBuffer(TrackedBuffer buffer, Set<String> graphs) {}

  private final Map<String, CapturedBuffer> byId = new HashMap<>();
  private final Map<String, Set<String>> idsByGraph = new HashMap<>();

  void add(String graph, TrackedBuffer buffer) {
    byId.computeIfAbsent(buffer.id(), _ -> new CapturedBuffer(buffer, new HashSet<>()))
        .graphs
        .add(graph);
    idsByGraph.computeIfAbsent(graph, _ -> new HashSet<>()).add(buffer.id());
  }

  /** The buffer with this id, if a live graph has captured it. */
  @Nullable TrackedBuffer find(String id) {
    CapturedBuffer captured = byId.get(id);
    return captured == null ? null : captured.buffer;
  }

  /** Handles the reuse of an id for a new buffer, which no graph has captured yet. */
  void forget(String id) {
    byId.remove(id);
  }

  void destroyGraph(String graph) {
    for (String id : idsByGraph.getOrDefault(graph, Set.of())) {
      CapturedBuffer captured = byId.get(id);
      if (captured != null && captured.graphs.remove(graph) && captured.graphs.isEmpty()) {
        byId.remove(id);
      }
    }
    idsByGraph.remove(graph);
  }
}
