package dev.weir.runtime.spi;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An open device. Any number of threads may call it at once. The runtime closes everything that it
 * gets from a context, and then the context.
 */
public interface Context extends AutoCloseable {
  /** The driver's own stream flags. */
  Set<String> streamFlags();

  /**
   * Whether it can tell which command failed. Only then is it worth finding each launch's call
   * site.
   */
  boolean attributesFailures();

  /**
   * Whether its device memory is the host's, so that one address means the same bytes everywhere.
   */
  boolean usesHostAddresses();

  /** How many queues the device can have at once, of which other processes may hold some. */
  int streamLimit();

  /**
   * How many pending commands a queue is sure to accept without blocking its caller. At that many,
   * the runtime waits instead of the driver, and does so without holding the device's lock.
   */
  default int queueDepth() {
    return Integer.MAX_VALUE;
  }

  /** The alignment of a buffer's start within an allocation: a power of two, and at least 8. */
  int alignment();

  /** How many bytes past its end a buffer needs for itself, since kernels may touch them. */
  int padding();

  /**
   * Creates a queue.
   *
   * @param unordered whether commands need to wait only for earlier waits, and not for each other.
   *     Running them in order is still correct
   * @param flags some of {@link #streamFlags}
   */
  CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags);

  /** Allocates device memory, of one byte or more, at a multiple of {@link #alignment}. */
  Memory allocate(long bytes);

  /** Allocates memory that both the host and the device can reach. */
  HostMemory allocateHost(long bytes);

  /**
   * Fills device memory that no command uses. It finishes before it returns, and does not wait for
   * any queue.
   */
  void fill(Region region, byte value);

  /**
   * Loads a kernel, and compiles it if need be. The runtime does not load it again before its
   * program is closed.
   */
  Program load(Kernel kernel);

  /**
   * Creates a graph in the driver's own form. If it returns none, the runtime enqueues the nodes
   * one by one.
   *
   * @param branches for each branch, the queue that it was captured on, for its priority and flags.
   *     These queues may be closed before the graph is
   */
  default Optional<Executable> compile(List<CommandQueue> branches, List<Node> nodes) {
    return Optional.empty();
  }

  /**
   * Whether {@link #compile} may receive this command. A graph that has any other is enqueued node
   * by node. By default, those are launches, plain copies and fills.
   */
  default boolean canCompile(Command command) {
    return command instanceof Command.Launch
        || command instanceof Command.Copy
        || command instanceof Command.Fill;
  }

  /**
   * Prepares this context's queues to {@linkplain CommandQueue#copy copy} directly to and from
   * device memory of another context of this driver, and returns whether they can. It may block.
   * The runtime asks both contexts before each such copy. Unless both agree, it copies through host
   * memory instead.
   */
  default boolean enablePeerCopies(Memory peer) {
    return false;
  }

  /** Wraps an in-order queue that someone else created. Closing the wrapper does not destroy it. */
  CommandQueue wrapQueue(MemorySegment handle);

  /** Wraps an event that someone else recorded. Closing the wrapper does not destroy it. */
  Fence wrapFence(MemorySegment handle);

  /** Wraps device memory that someone else allocated. Closing the wrapper does not free it. */
  Memory wrapMemory(MemorySegment handle, long bytes);

  /** Called once, after everything that was created from it is closed. */
  @Override
  void close();
}
