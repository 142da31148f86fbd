package dev.weir.runtime;

import dev.weir.trace.Origin;

/**
 * Work that {@link Model#capture} recorded once, for {@link Stream#replay} to run many times. Its
 * buffers, slices and numbers are those of the capture, so new input goes into the same buffers.
 *
 * <p>What {@link Stream#allocate} gave during the capture is the graph's: that memory stays put
 * until the graph is closed. Such a buffer that was not freed can be used after the capture, as the
 * graph's output.
 *
 * <p>Any thread may use it. Its model closes it if nobody has by then.
 */
public final class Graph implements AutoCloseable {
  final Replayer replayer;

  Graph(Replayer replayer) {
    this.replayer = replayer;
  }

  /** What errors call it: its name, with {@code #2} and so on where that was used before. */
  public String name() {
    return replayer.id;
  }

  /**
   * Waits for its last replay, and closes the buffers that were allocated in its capture. Closing
   * again does nothing.
   */
  @Override
  public void close() {
    Core core = replayer.core;
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          core.requireNoCapture("close", this);
          replayer.close(origin);
        });
  }

  @Override
  public String toString() {
    return "graph " + name();
  }
}
