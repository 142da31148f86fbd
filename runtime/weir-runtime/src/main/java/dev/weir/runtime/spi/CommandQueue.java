package dev.weir.runtime.spi;

import dev.weir.runtime.Grid;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalLong;

/**
 * A physical stream. One thread calls it at a time, though not always the same one, and no method
 * waits for work. Work starts without any flush.
 *
 * <p>Several logical streams may share it, so a command's failure goes to its {@link Observer}, and
 * the queue goes on. Making a failure stick is the runtime's job. A fault of the whole device,
 * which is no one command's, is thrown by whichever call meets it.
 */
public interface CommandQueue extends AutoCloseable {
  /**
   * Runs a kernel.
   *
   * @param arguments for each parameter a {@link Region}, or a boxed number of exactly its type
   */
  void launch(Program program, Grid grid, List<Object> arguments, Observer observer);

  /** Copies between regions of one size that do not overlap. */
  void copy(Region from, Region to, Observer observer);

  /** Repeats a pattern of 1, 2, 4 or 8 bytes, which divides the region's offset and size. */
  void fill(Region region, byte[] pattern, Observer observer);

  /** Runs host code when the queue gets there. In an in-order queue, later commands wait for it. */
  void callback(Runnable action, Observer observer);

  /**
   * Runs a call into a native library so that its work takes this place in the queue: at once, if
   * the device's libraries enqueue work on {@link #nativeHandle}, or else in its turn.
   */
  void call(Runnable library, Observer observer);

  /** A fence that is done when all that the queue has been given is. It holds nothing back. */
  Fence mark();

  /** Holds later commands back until a fence of this driver is done. It may be closed meanwhile. */
  void await(Fence fence);

  /** Whether all that it has been given is done or skipped. */
  boolean isIdle();

  /** What the vendor's own API calls it. */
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
