package dev.weir.runtime.peer;

import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.List;

/**
 * Splits a copy into the pieces that pass through staging one after another. A chunk may have a
 * single row, and so goes to a driver only through {@link #toCommand}.
 */
final class Chunks {
  private static final long MIN_BYTES = 4 << 20;

  /** Larger copies have larger chunks, so that a driver's queue has room for all their commands. */
  private static final int MAX_COUNT = 32;

  private Chunks() {}

  /** A plain or two-dimensional copy as one chunk. */
  static Command.Copy2D whole(Command command) {
    return command instanceof Command.Copy(Region from, Region to)
        ? new Command.Copy2D(from, from.bytes(), to, to.bytes(), 1)
        : (Command.Copy2D) command;
  }

  /** The first chunk is the largest. A single row is cut, and several rows are only grouped. */
  static List<Command.Copy2D> split(Command.Copy2D copy) {
    long rowBytes = copy.from().bytes();
    var chunks = new ArrayList<Command.Copy2D>();
    if (copy.rows() == 1) {
      long step = Math.max(1, Math.ceilDiv(rowBytes, MAX_COUNT * MIN_BYTES)) * MIN_BYTES;
      for (long at = 0; at < rowBytes; at += step) {
        long bytes = Math.min(step, rowBytes - at);
        chunks.add(
            whole(new Command.Copy(part(copy.from(), at, bytes), part(copy.to(), at, bytes))));
      }
      return chunks;
    }
    long step = Math.max(MIN_BYTES / rowBytes, Math.ceilDiv(copy.rows(), MAX_COUNT));
    for (long row = 0; row < copy.rows(); row += step) {
      Command.Copy first = copy.row(row);
      chunks.add(
          new Command.Copy2D(
              first.from(),
              copy.fromPitch(),
              first.to(),
              copy.toPitch(),
              Math.min(step, copy.rows() - row)));
    }
    return chunks;
  }

  static long bytesOf(Command.Copy2D chunk) {
    return chunk.from().bytes() * chunk.rows();
  }

  /** The same copy, from rows that lie one after another, beginning with this one. */
  static Command.Copy2D from(Region packed, Command.Copy2D chunk) {
    return new Command.Copy2D(packed, packed.bytes(), chunk.to(), chunk.toPitch(), chunk.rows());
  }

  /** The same copy, to rows that lie one after another, beginning with this one. */
  static Command.Copy2D to(Region packed, Command.Copy2D chunk) {
    return new Command.Copy2D(
        chunk.from(), chunk.fromPitch(), packed, packed.bytes(), chunk.rows());
  }

  /** A plain copy if the chunk has no gaps. */
  static Command toCommand(Command.Copy2D chunk) {
    long rowBytes = chunk.from().bytes();
    if (chunk.rows() > 1 && (chunk.fromPitch() > rowBytes || chunk.toPitch() > rowBytes)) {
      return chunk;
    }
    long bytes = bytesOf(chunk);
    return new Command.Copy(part(chunk.from(), 0, bytes), part(chunk.to(), 0, bytes));
  }

  private static Region part(Region start, long offset, long bytes) {
    return new Region(start.memory(), start.offset() + offset, bytes, start.name());
  }
}
