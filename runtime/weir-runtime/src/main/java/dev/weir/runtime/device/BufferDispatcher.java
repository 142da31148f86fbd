package dev.weir.runtime.device;

import dev.weir.runtime.command.CommandScope;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.graph.GraphCapture;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.UserCodeScope;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.owner.LeakDetector;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.peer.PeerEndpoint;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.Space;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Carries out the calls that allocate, free and close buffers. Any thread may call it. */
public final class BufferDispatcher {
  private final ApiCallRunner calls;
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final CaptureRegistry captures;
  private final CachingAllocator deviceAllocator;
  private final CachingAllocator hostAllocator;
  private final Context context;
  private final HostWaiter waiter;
  private final LeakDetector leaks;
  private final PeerEndpoint peerEndpoint;

  BufferDispatcher(
      ApiCallRunner calls,
      DeviceLock lock,
      DeviceTracer tracer,
      CaptureRegistry captures,
      CachingAllocator deviceAllocator,
      CachingAllocator hostAllocator,
      Context context,
      HostWaiter waiter,
      LeakDetector leaks,
      PeerEndpoint peerEndpoint) {
    this.calls = calls;
    this.lock = lock;
    this.tracer = tracer;
    this.captures = captures;
    this.deviceAllocator = deviceAllocator;
    this.hostAllocator = hostAllocator;
    this.context = context;
    this.waiter = waiter;
    this.leaks = leaks;
    this.peerEndpoint = peerEndpoint;
  }

  /** What a copy between one of its buffers and another device's needs of this device. */
  public PeerEndpoint peerEndpoint() {
    return peerEndpoint;
  }

  /** Allocates device or pinned host memory that is valid at once on every stream. */
  public BufferAllocation allocate(ResourceSet owner, Space space, String name, long bytes) {
    CachingAllocator allocator = space == Space.HOST ? hostAllocator : deviceAllocator;
    return calls.create(
        owner, trace -> allocator.allocate(owner.memory(), null, name, bytes, trace));
  }

  public BufferAllocation allocateValue(ResourceSet owner, String name, long bytes) {
    return calls.create(owner, trace -> owner.values().allocate(name, bytes, trace));
  }

  public BufferAllocation wrap(ResourceSet owner, String name, long bytes, MemorySegment handle) {
    return calls.create(
        owner,
        trace ->
            owner.memory().wrap(name, bytes, context.wrapMemory(handle, bytes), waiter, trace));
  }

  /** Allocates device memory in a stream's order, or during a capture, from the graph's memory. */
  public BufferAllocation allocateOn(
      StreamState stream, ResourceSet owner, String name, long bytes) {
    TraceEmitter trace = tracer.beginCall();
    lock.lock();
    try {
      stream.requireOpen();
      GraphCapture capture = captures.receiving(stream);
      return capture == null
          ? deviceAllocator.allocate(owner.memory(), stream, name, bytes, trace)
          : capture.addAllocation(stream, name, bytes);
    } finally {
      lock.unlock();
    }
  }

  /**
   * Reports a leak if the program drops a buffer from {@link #allocateOn} that is not a graph's.
   */
  public void warnIfDropped(Object handle, BufferAllocation allocation) {
    if (allocation.isPooled()) {
      leaks.watch(handle, allocation);
    }
  }

  public void freeOn(StreamState stream, BufferAllocation allocation) {
    TraceEmitter trace = tracer.beginCall();
    lock.lock();
    try {
      stream.requireOpen();
      requireFreeable(allocation);
      GraphCapture capture = captures.receiving(stream);
      if (allocation.isClosed()) {
        // A double free is traced first, so that it also becomes a finding.
        if (capture == null && allocation.isUseAFault()) {
          trace.free(allocation, stream.id());
        }
        throw new IllegalStateException(
            "buffer " + allocation.id() + " is freed after it was " + allocation.describeClose());
      }
      if (capture == null) {
        allocation.requireUsableIn(null);
        allocation.free(stream, trace);
      } else {
        capture.addFree(stream, allocation);
        allocation.markClosed(trace);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Adds a stream to those that a buffer's free waits for, or removes it. */
  public void recordStream(BufferAllocation allocation, StreamState stream, boolean recorded) {
    allocation.device().requireSame(stream.device(), stream);
    calls.run(
        trace -> {
          if (allocation.isClosed() || (!recorded && !stream.isOpen())) {
            return;
          }
          stream.requireOpen();
          if (allocation.pendingGraph() == null) {
            allocation.recordStream(stream, recorded, trace);
          } else {
            GraphCapture capture = captures.receiving(stream);
            allocation.requireUsableIn(capture);
            Objects.requireNonNull(capture).addRecordStream(stream, allocation, recorded);
          }
        });
  }

  /** It takes no lock, since a library call needs it. */
  public MemorySegment nativeHandle(BufferAllocation allocation) {
    // A command that declares the buffer has its accesses in the trace, and may run after a close.
    if (!(UserCodeScope.current() instanceof CommandScope scope && scope.declares(allocation))) {
      if (allocation.isClosed()) {
        throw allocation.closedError();
      }
      tracer.off().exposed(allocation);
    }
    return allocation.nativeHandle();
  }

  public void close(BufferAllocation allocation) {
    TraceEmitter trace = tracer.beginCall();
    lock.lock();
    try {
      if (!allocation.isClosed() && allocation.isWrapped()) {
        captures.requireThreadNotCapturing("close", "the wrapped buffer " + allocation.id());
      }
      if (!allocation.isValue()) {
        allocation.close(trace);
      }
    } finally {
      lock.unlock();
    }
  }

  private static void requireFreeable(BufferAllocation allocation) {
    if (allocation.isValue() || allocation.isWrapped()) {
      throw new IllegalArgumentException(
          "buffer %s cannot be freed on a stream; %s"
              .formatted(
                  allocation.id(),
                  allocation.isValue()
                      ? "a value lasts as long as its model"
                      : "it is wrapped, so close it"));
    }
  }
}
