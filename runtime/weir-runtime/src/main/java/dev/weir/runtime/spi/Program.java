package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;

/** A kernel as one {@link Context} has loaded it. */
public interface Program extends AutoCloseable {
  /** Rejects a grid that exceeds the device's limits. It is called before the launch is traced. */
  void check(Grid grid);

  /** Called once, when no command or graph uses it any more. */
  @Override
  void close();
}
