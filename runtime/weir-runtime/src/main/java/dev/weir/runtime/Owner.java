package dev.weir.runtime;

import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.device.CommandDispatcher;
import dev.weir.runtime.device.DeviceAssembly;
import dev.weir.runtime.device.EventDispatcher;
import dev.weir.runtime.device.GraphDispatcher;
import dev.weir.runtime.device.HostAccessDispatcher;
import dev.weir.runtime.device.OwnerDispatcher;
import dev.weir.runtime.device.StreamDispatcher;
import dev.weir.runtime.device.TensorDispatcher;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.tensor.DataType;
import dev.weir.trace.Space;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Objects;

/**
 * A {@link Model}, or a {@link Device} itself. An owner creates streams, events and buffers, and
 * when it is closed, it closes those that are still open. The objects of different owners on one
 * device may be used together.
 *
 * <p>Any number of threads may use an owner at once, but not from inside a kernel, a stream's
 * callback, a host buffer's view or a trace listener. {@link #synchronize} and {@link #close} wait
 * for the device, and so may an allocation when memory runs out.
 *
 * <p>Misuse throws {@link IllegalArgumentException} or {@link IllegalStateException}, and changes
 * nothing. A call that the device refuses throws {@link DeviceException}. A call that races with
 * {@link #close} is either rejected, or what it created is released.
 */
public abstract sealed class Owner implements AutoCloseable permits Device, Model {
  final ResourceSet resources;
  final DeviceTracer tracer;
  final OwnerDispatcher owners;
  final StreamDispatcher streams;
  final EventDispatcher events;
  final BufferDispatcher buffers;
  final CommandDispatcher commands;
  final TensorDispatcher tensors;
  final GraphDispatcher graphs;
  private final HostAccessDispatcher hostAccesses;

  /** The device itself. */
  Owner(DeviceAssembly device) {
    resources = device.resources;
    tracer = device.tracer;
    owners = device.owners;
    streams = device.streams;
    events = device.events;
    buffers = device.buffers;
    commands = device.commands;
    tensors = device.tensors;
    graphs = device.graphs;
    hostAccesses = device.hostAccesses;
  }

  /** A model on a device. */
  Owner(Owner device, ResourceSet resources) {
    this.resources = resources;
    tracer = device.tracer;
    owners = device.owners;
    streams = device.streams;
    events = device.events;
    buffers = device.buffers;
    commands = device.commands;
    tensors = device.tensors;
    graphs = device.graphs;
    hostAccesses = device.hostAccesses;
  }

  /** Creates an independent stream. */
  public final Stream stream(String name) {
    return stream(name, StreamOptions.STANDARD);
  }

  /** Creates an independent stream with a priority. */
  public final Stream stream(String name, Priority priority) {
    return stream(name, StreamOptions.STANDARD.withPriority(priority));
  }

  /**
   * Creates a stream of any kind, on a physical stream from the {@link StreamPool}. A device has at
   * most one default stream at a time.
   *
   * @throws DeviceException at the device's limit, with a list of who holds the streams
   */
  public final Stream stream(String name, StreamOptions options) {
    Kernel.requireName(name, "a stream");
    return new Stream(this, streams.create(resources, name, options));
  }

  /** Creates an event that can be recorded any number of times. */
  public final Event event(String name) {
    Kernel.requireName(name, "an event");
    return new Event(events, events.create(resources, name));
  }

  /**
   * Allocates device memory for {@code length} elements from the pool. It is valid at once on every
   * stream. For a temporary buffer on one stream, {@link Stream#allocate} reuses memory sooner.
   */
  public final DeviceBuffer buffer(String name, DataType type, long length) {
    long bytes = Buffer.validSize(name, type, length);
    BufferAllocation allocation = buffers.allocate(resources, Space.DEVICE, name, bytes);
    return new DeviceBuffer(buffers, allocation, type, length);
  }

  /**
   * Allocates pinned memory for {@code length} elements, which the host and the device can access.
   */
  public final HostBuffer hostBuffer(String name, DataType type, long length) {
    long bytes = Buffer.validSize(name, type, length);
    BufferAllocation allocation = buffers.allocate(resources, Space.HOST, name, bytes);
    return new HostBuffer(buffers, hostAccesses, allocation, type, length);
  }

  /** Loads a kernel now, so that its first launch on this owner's streams does not have to. */
  public final void load(Kernel kernel) {
    owners.load(resources, Objects.requireNonNull(kernel, "kernel"));
  }

  /**
   * Wraps device memory that someone else allocated. On the CPU, that is any writable native
   * segment that all threads may access. Closing the buffer waits for its commands, and frees
   * nothing.
   */
  public final DeviceBuffer wrapBuffer(
      String name, DataType type, long length, MemorySegment handle) {
    long bytes = Buffer.validSize(name, type, length);
    return new DeviceBuffer(buffers, buffers.wrap(resources, name, bytes, handle), type, length);
  }

  /**
   * Wraps an in-order stream that someone else created. Closing it waits for its work, and destroys
   * nothing.
   */
  public final Stream wrapStream(String name, MemorySegment handle) {
    Kernel.requireName(name, "a stream");
    return new Stream(this, streams.wrap(resources, name, handle));
  }

  /**
   * Wraps an event that someone else recorded. Waits for it take effect on the device, but create
   * no happens-before order in the trace.
   */
  public final Event wrapEvent(String name, MemorySegment handle) {
    Kernel.requireName(name, "an event");
    return new Event(events, events.wrap(resources, name, handle));
  }

  /**
   * Waits for all the work that has been enqueued on its streams. A device also waits for its
   * models' streams. An interrupt does not end the wait.
   *
   * @throws DeviceException if any of that work failed
   */
  public final void synchronize() {
    try {
      owners.synchronize(resources);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Waits for the same work as {@link #synchronize()}, but no longer than a timeout, and returns
   * whether that work is complete. Only a true answer counts as a synchronization. After a false
   * answer or an interrupt, the work goes on, and may still use its buffers.
   *
   * @param timeout if it is zero or negative, the call does not wait for unfinished work
   * @throws InterruptedException if the thread is interrupted before or during the wait. Its
   *     interrupt status is then cleared
   * @throws DeviceException if that work failed
   */
  public final boolean synchronize(Duration timeout) throws InterruptedException {
    try {
      return owners.synchronize(resources, timeout);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Whether its close has begun. */
  public final boolean isClosed() {
    return resources.status().isClosed();
  }

  /**
   * Releases everything that it owns, exactly once, in this order:
   *
   * <ol>
   *   <li>it rejects new work and new resources;
   *   <li>a device closes its models, newest first;
   *   <li>it waits for its streams' work and its graphs' replays, and releases the streams;
   *   <li>a model runs its {@link Model#onClose destroy callbacks};
   *   <li>it closes its graphs, buffers, values, events and kernels.
   * </ol>
   *
   * A failure does not stop the other steps. The first is thrown at the end, with the others
   * suppressed. Closing again does nothing, except that it waits for a close on another thread.
   *
   * @throws DeviceException if work failed and no call has thrown that yet, or a release failed
   */
  @Override
  public final void close() {
    try {
      owners.close(resources);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public final String toString() {
    return resources.status().toString();
  }
}
