package dev.weir.opencl;

import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.Region;
import dev.weir.vendor.memory.PinnedMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;

/** Enqueues a copy of rows with the OpenCL call that suits its direction. */
final class ClRectangles {
  private static final long READ_WRITE = 1;

  /** Rows in a top-level buffer. */
  private record Rectangle(long buffer, long offset, long pitch) {
    static Rectangle of(Region firstRow, long pitch) {
      var memory = (ClMemory) firstRow.memory();
      return new Rectangle(memory.root, memory.start + firstRow.offset(), pitch);
    }

    long origin(Arena arena) {
      return triple(arena, offset % pitch, offset / pitch, 0);
    }
  }

  private ClRectangles() {}

  /** At least one side must be on the device. */
  static void copy(long context, long queue, Command.Copy2D copy) {
    Region from = copy.from();
    Region to = copy.to();
    if (PinnedMemory.isPinned(from)) {
      transfer(
          Cl.WRITE_RECTANGLE,
          queue,
          Rectangle.of(to, copy.toPitch()),
          from,
          copy.fromPitch(),
          copy.rows());
    } else if (PinnedMemory.isPinned(to)) {
      transfer(
          Cl.READ_RECTANGLE,
          queue,
          Rectangle.of(from, copy.fromPitch()),
          to,
          copy.toPitch(),
          copy.rows());
    } else {
      copyOnDevice(context, queue, copy);
    }
  }

  /**
   * Within one buffer, OpenCL requires equal pitches, and a platform's test for overlap may be
   * inexact. The pool's buffers share one, so such a copy passes through a temporary buffer.
   */
  private static void copyOnDevice(long context, long queue, Command.Copy2D copy) {
    Rectangle from = Rectangle.of(copy.from(), copy.fromPitch());
    Rectangle to = Rectangle.of(copy.to(), copy.toPitch());
    long rowBytes = copy.from().bytes();
    if (from.buffer != to.buffer) {
      Cl.COPY_RECTANGLE.check(tryCopy(queue, from, to, rowBytes, copy.rows()));
    } else if (from.pitch != to.pitch || tryCopy(queue, from, to, rowBytes, copy.rows()) != 0) {
      long temporary = Cl.CREATE_BUFFER.create(context, READ_WRITE, rowBytes * copy.rows(), 0);
      try {
        var packed = new Rectangle(temporary, 0, rowBytes);
        Cl.COPY_RECTANGLE.check(tryCopy(queue, from, packed, rowBytes, copy.rows()));
        Cl.COPY_RECTANGLE.check(tryCopy(queue, packed, to, rowBytes, copy.rows()));
      } finally {
        // OpenCL keeps it until the commands that use it have run.
        Cl.RELEASE_MEMORY.release(temporary);
      }
    }
  }

  private static int tryCopy(long queue, Rectangle from, Rectangle to, long rowBytes, long rows) {
    try (Arena arena = Arena.ofConfined()) {
      return Cl.COPY_RECTANGLE.status(
          queue,
          from.buffer,
          to.buffer,
          from.origin(arena),
          to.origin(arena),
          triple(arena, rowBytes, rows, 1),
          from.pitch,
          0,
          to.pitch,
          0,
          0,
          0,
          0);
    }
  }

  private static void transfer(
      Cl call, long queue, Rectangle onDevice, Region hostRow, long hostPitch, long rows) {
    try (Arena arena = Arena.ofConfined()) {
      call.call(
          queue,
          onDevice.buffer,
          0,
          onDevice.origin(arena),
          triple(arena, 0, 0, 0),
          triple(arena, hostRow.bytes(), rows, 1),
          onDevice.pitch,
          0,
          hostPitch,
          0,
          PinnedMemory.bytesOf(hostRow).address(),
          0,
          0,
          0);
    }
  }

  private static long triple(Arena arena, long x, long y, long z) {
    return arena.allocateFrom(ValueLayout.JAVA_LONG, x, y, z).address();
  }
}
