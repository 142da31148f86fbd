package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;
import java.util.List;

/** A command that is kept for later, with the arguments of the queue's method of the same name. */
public sealed interface Command {
  /** Gives it to a queue. */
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

  /** Repeats a pattern, which nobody changes. */
  @SuppressWarnings("ArrayRecordComponent") // Commands are never compared.
  record Fill(Region region, byte[] pattern) implements Command {
    @Override
    public void enqueue(CommandQueue queue, Observer observer) {
      queue.fill(region, pattern, observer);
    }
  }
}
