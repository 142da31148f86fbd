package dev.weir.runtime.spi;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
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

  /** How many queues the device can have at once, of which other processes may hold some. */
  int streamLimit();

  /**
   * How many pending commands a queue surely takes without blocking its caller. At that many the
   * runtime waits in the driver's place, where it holds no other thread up.
   */
  default int queueDepth() {
    return Integer.MAX_VALUE;
  }

  /** The power of two, 8 or more, at a multiple of which a buffer must start in an allocation. */
  int alignment();

  /** How many bytes past its end a buffer needs for itself, since kernels may touch them. */
  int padding();

  /**
   * Makes a queue.
   *
   * @param unordered commands need follow only earlier waits; running them in order is still right
   * @param flags some of {@link #streamFlags}
   */
  CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags);

  /** Allocates device memory, of one byte or more, at a multiple of {@link #alignment}. */
  Memory allocate(long bytes);

  /** Allocates memory that both the host and the device can reach. */
  HostMemory allocateHost(long bytes);

  /** Sets device memory that no command uses, before it returns and without waiting for a queue. */
  void fill(Region region, byte value);

  /** Readies a kernel. It is not loaded again before its program is closed. */
  Program load(Kernel kernel);

  /**
   * Makes a graph of the driver's own. Without one, the runtime replays the nodes one by one.
   *
   * @param branches for each branch the queue that it was captured on, for its priority and flags;
   *     these may be closed before the graph is
   */
  default Optional<Executable> compile(List<CommandQueue> branches, List<Node> nodes) {
    return Optional.empty();
  }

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
