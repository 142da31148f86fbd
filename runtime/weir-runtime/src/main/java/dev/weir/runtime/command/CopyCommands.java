package dev.weir.runtime.command;

import dev.weir.runtime.command.StreamCommand.DeviceCommand;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.tracing.RowLayout;
import dev.weir.trace.Space;
import java.util.List;

/** Checks the types and shapes of copies, and makes their commands. Each reads, and then writes. */
public final class CopyCommands {
  private CopyCommands() {}

  /** A copy between ranges of one type and length that do not overlap. */
  public static DeviceCommand linear(BufferRange from, BufferRange to) {
    if (from.type() != to.type() || from.bytes() != to.bytes()) {
      throw refusal(from, to, "; they need one type and length");
    }
    if (from.bytes() > 0 && from.overlaps(to)) {
      throw refusal(from, to, ", which overlaps it");
    }
    return command(from.read(), to.write(), new Command.Copy(from.region(), to.region()));
  }

  /** A copy of the first {@code columns} elements of each row. Strides are in elements. */
  public static DeviceCommand twoDimensional(
      BufferRange from, long fromStride, BufferRange to, long toStride, long columns, long rows) {
    if (from.type() != to.type()) {
      throw refusal(from, to, "; they need one type");
    }
    if (columns < 0 || rows < 0) {
      throw refusal(
          from, to, " in %s rows of %s columns; neither may be negative".formatted(rows, columns));
    }
    BufferRange source = spanOf(from, fromStride, columns, rows);
    BufferRange target = spanOf(to, toStride, columns, rows);
    if (rows <= 1 || columns == 0 || (fromStride == columns && toStride == columns)) {
      return linear(source, target);
    }
    long elementBytes = from.type().bytes();
    var read = new RowLayout(columns * elementBytes, fromStride * elementBytes, rows);
    var written = new RowLayout(columns * elementBytes, toStride * elementBytes, rows);
    if (source.overlaps(target)
        && shareBytes(read, written, source.distanceTo(target).orElse(source.bytes()))) {
      throw refusal(from, to, ", since some of their rows overlap; copy through another buffer");
    }
    return command(
        source.read().inRows(read),
        target.write().inRows(written),
        new Command.Copy2D(
            from.part(0, read.rowBytes()).region(),
            read.pitch(),
            to.part(0, written.rowBytes()).region(),
            written.pitch(),
            rows));
  }

  /** The part of a range that ends with its last row. */
  private static BufferRange spanOf(BufferRange range, long stride, long columns, long rows) {
    if (stride < columns) {
      throw new IllegalArgumentException(
          "the stride of %s is %s, and must be at least the %s columns of a row"
              .formatted(range, stride, columns));
    }
    if (columns == 0 || rows == 0) {
      return range.part(0, 0);
    }
    if (columns > range.length() || rows - 1 > (range.length() - columns) / stride) {
      throw new IllegalArgumentException(
          "%s rows of %s columns, with a stride of %s, do not fit in %s; a slice must reach to the end of the last row"
              .formatted(rows, columns, stride, range));
    }
    return range.part(0, ((rows - 1) * stride + columns) * range.type().bytes());
  }

  /** Whether two sets of equally long rows collide, if the second starts at this distance. */
  private static boolean shareBytes(RowLayout first, RowLayout second, long distance) {
    if (distance < 0) {
      return shareBytes(second, first, -distance);
    }
    // With equal pitches, every row of the second set lies as its first row does.
    long distinctRows = first.pitch() == second.pitch() ? 1 : second.rows();
    for (long row = 0; row < distinctRows; row++) {
      long start = distance + row * second.pitch();
      // Of the first set's rows, this is the last that starts before this row ends.
      long nearest = Math.min((start + second.rowBytes() - 1) / first.pitch(), first.rows() - 1);
      if (nearest * first.pitch() + first.rowBytes() > start) {
        return true;
      }
    }
    return false;
  }

  private static DeviceCommand command(BufferAccess read, BufferAccess write, Command command) {
    Space source = read.allocation().space();
    String name =
        source == write.allocation().space()
            ? "copy"
            : source == Space.HOST ? "upload" : "download";
    return new DeviceCommand(name, List.of(read, write), command, null);
  }

  private static IllegalArgumentException refusal(BufferRange from, BufferRange to, String reason) {
    return new IllegalArgumentException("cannot copy " + from + " to " + to + reason);
  }
}
