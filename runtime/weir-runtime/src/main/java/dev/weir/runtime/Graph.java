package dev.weir.runtime;

import dev.weir.runtime.device.GraphDispatcher;
import dev.weir.runtime.graph.GraphState;

/**
 * Work that {@link Model#capture} recorded once, for {@link Stream#replay} to run many times. Every
 * replay uses the buffers, slices and numbers of the capture, so put new input in the same buffers.
 *
 * <p>Memory from {@link Stream#allocate} during the capture belongs to the graph, and keeps its
 * address until the graph is closed. Such a buffer that was not freed is an output of the graph,
 * and can be used after the capture.
 *
 * <p>Its model owns it, and closes it if the program has not. Any thread may use it.
 */
public final class Graph implements AutoCloseable {
  final GraphState state;
  private final GraphDispatcher graphs;

  Graph(GraphDispatcher graphs, GraphState state) {
    this.graphs = graphs;
    this.state = state;
  }

  /** Its name in errors. A name that was used before gets a suffix: {@code #2} and so on. */
  public String name() {
    return state.id();
  }

  /**
   * Waits for its last replay, and closes the buffers that were allocated in its capture. Closing
   * again does nothing.
   */
  @Override
  public void close() {
    graphs.close(state);
  }

  @Override
  public String toString() {
    return state.toString();
  }
}
