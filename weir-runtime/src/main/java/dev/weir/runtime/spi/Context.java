package dev.weir.runtime.spi;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** An open device. Any thread may call it, and several at once. */
public interface Context extends AutoCloseable {
  /** The driver's own stream flags. */
  Set<String> streamFlags();

  /** Whether it can tell which command failed, so that noting launch sites is worth its cost. */
  boolean attributesFailures();

  /**
   * Whether its device memory is the host's, so that one address means the same bytes everywhere.
   */
  boolean usesHostAddresses();

  /**
   * Makes a queue.
   *
   * @param unordered commands need follow only earlier waits; running them in order is still right
   * @param flags some of {@link #streamFlags}
   */
  CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags);

  /** Allocates device memory, of no bytes or more, aligned for any element. */
  Memory allocate(long bytes);

  /** Allocates memory that both the host and the device can reach. */
  HostMemory allocateHost(long bytes);

  /** Readies a kernel, for as long as the context lives. Each kernel is loaded once. */
  Program load(Kernel kernel);

  /** An in-order queue that someone else made, and that closing leaves alone. */
  CommandQueue wrapQueue(MemorySegment handle);

  /** An event that someone else recorded, and that closing leaves alone. */
  Fence wrapFence(MemorySegment handle);

  /** Device memory that someone else allocated, and that closing leaves alone. */
  Memory wrapMemory(MemorySegment handle, long bytes);

  /** Called once, after all that was made from it is closed. */
  @Override
  void close();
}
