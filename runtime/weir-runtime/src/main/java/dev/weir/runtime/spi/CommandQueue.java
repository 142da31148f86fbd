package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalLong;

/**
 * A physical stream of a device. One thread calls it at a time, though not always the same thread.
 * No method waits for work, and work starts without any flush.
 *
 * <p>Several logical streams may share a queue. So a command's failure goes to its {@link
 * Observer}, and the queue goes on. The runtime makes the failure stick to the logical stream. A
 * fault of the whole device, which belongs to no single command, is thrown by whichever call meets
 * it.
 */
public interface CommandQueue extends AutoCloseable {
  /**
   * Enqueues a kernel.
   *
   * @param arguments for each parameter a {@link Region}, or a boxed number of exactly its type. A
   *     float16 or a bfloat16 is a {@link Short} with its bits
   */
  void launch(Program program, Grid grid, List<Object> arguments, Observer observer);

  /** Enqueues a copy between regions of the same size that do not overlap. */
  void copy(Region from, Region to, Observer observer);

  /** Enqueues a copy of several rows. By default, it enqueues a {@link #copy} for each row. */
  default void copy2D(Command.Copy2D copy, Observer observer) {
    for (long row = 0; row < copy.rows(); row++) {
      copy.row(row).enqueue(this, observer);
    }
  }

  /**
   * Enqueues a fill with a pattern of 1, 2, 4 or 8 bytes. The pattern's size divides the region's
   * offset and size.
   */
  void fill(Region region, byte[] pattern, Observer observer);

  /** Enqueues host code. In an in-order queue, later commands wait for it to return. */
  void callback(Runnable action, Observer observer);

  /**
   * Runs a call into a native library, so that the library's work takes this place in the queue. If
   * the device's libraries enqueue work on {@link #nativeHandle}, the call runs at once. Otherwise
   * it runs in the queue's order.
   */
  void call(Runnable library, Observer observer);

  /**
   * A fence that is done when all the work enqueued so far is done. It does not delay later
   * commands.
   */
  Fence mark();

  /**
   * Makes later commands wait for a fence of this driver. The fence may be closed before it is
   * done.
   */
  void await(Fence fence);

  /** Whether all its commands are done or skipped. */
  boolean isIdle();

  /** Its handle in the vendor's API. */
  MemorySegment nativeHandle();

  /** The number by which the vendor's profilers and logs know it, if it has one. */
  default OptionalLong id() {
    return OptionalLong.empty();
  }

  /**
   * Called in place of {@link #close} when the driver could not say whether its commands are done.
   * It must not wait for them.
   */
  default void closeByForce() {
    close();
  }

  /** Called once, when its commands are done. Its fences stay valid. */
  @Override
  void close();
}
