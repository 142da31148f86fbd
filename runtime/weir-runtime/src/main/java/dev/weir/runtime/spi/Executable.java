package dev.weir.runtime.spi;

import java.util.function.IntFunction;

/** A graph in its driver's own form. One thread calls it at a time. */
public interface Executable extends AutoCloseable {
  /**
   * Gives the whole graph to an in-order queue of its context, as one command. The runtime sees to
   * it that two replays never overlap.
   *
   * @param whole hears of the replay, and of a failure that is no single node's
   * @param nodes gives, on any thread, the observer for the command at an index of the graph
   */
  void replay(CommandQueue queue, Observer whole, IntFunction<Observer> nodes);

  /** Called once, when no replay is pending. */
  @Override
  void close();
}
