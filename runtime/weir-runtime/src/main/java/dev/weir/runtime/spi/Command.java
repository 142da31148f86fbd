package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;
import java.util.List;

/**
 * A command as a value, for a graph. Each record holds the arguments of the {@link CommandQueue}
 * method of the same name.
 */
public sealed interface Command {
  /** Enqueues it. */
  void enqueue(CommandQueue queue, Observer observer);

  /** Runs a kernel. */
  record Launch(Program program, Grid grid, List<Object> arguments) implements Command {
    @Override
    public void enqueue(CommandQueue queue, Observer observer) {
      queue.launch(program, grid, arguments, observer);
    }
  }

  /** Copies a region. */
  record Copy(Region from, Region to) implements Command {
    @Override
    public void enqueue(CommandQueue queue, Observer observer) {
      queue.copy(from, to, observer);
    }
  }

  /** Repeats a pattern. Nobody may modify the array. */
  @SuppressWarnings("ArrayRecordComponent") // Commands are never compared.
  record Fill(Region region, byte[] pattern) implements Command {
    @Override
    public void enqueue(CommandQueue queue, Observer observer) {
      queue.fill(region, pattern, observer);
    }
  }
}
