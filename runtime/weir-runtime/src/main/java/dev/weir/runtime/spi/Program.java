package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;

/** A kernel as one {@link Context} has loaded it. */
public interface Program extends AutoCloseable {
  /** Refuses a grid that is past the device's limits, before its launch is traced. */
  void check(Grid grid);

  /** Called once, when no command or graph uses it any more. */
  @Override
  void close();
}
