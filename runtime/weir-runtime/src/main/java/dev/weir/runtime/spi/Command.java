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

  /**
   * Copies two or more rows of the same size, which is not zero. No row overlaps another, though
   * the rows of one side may lie between those of the other.
   *
   * @param from the first row of the source
   * @param fromPitch the bytes from the start of one row of the source to the start of the next
   * @param to the first row of the target
   * @param toPitch the same distance in the target
   */
  record Copy2D(Region from, long fromPitch, Region to, long toPitch, long rows)
      implements Command {
    /** The copy of one row, counted from 0. */
    public Copy row(long index) {
      return new Copy(moved(from, index * fromPitch), moved(to, index * toPitch));
    }

    @Override
    public void enqueue(CommandQueue queue, Observer observer) {
      queue.copy2D(this, observer);
    }

    private static Region moved(Region row, long bytes) {
      return new Region(row.memory(), row.offset() + bytes, row.bytes(), row.name());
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
