package dev.weir.runtime.spi;

import java.util.function.IntFunction;

/** A graph in its driver's own form. One thread calls it at a time. */
public interface Executable extends AutoCloseable {
  /**
   * Enqueues the whole graph on an in-order queue of its context, as one command. The runtime
   * ensures that two replays never overlap.
   *
   * @param whole observes the replay, and receives any failure that belongs to no single node
   * @param nodes returns the observer for the command at an index of the graph; any thread may call
   *     it
   */
  void replay(CommandQueue queue, Observer whole, IntFunction<Observer> nodes);

  /** Called once, when no replay is pending. */
  @Override
  void close();
}
