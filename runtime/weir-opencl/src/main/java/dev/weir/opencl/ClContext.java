package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** One device in a context of its own. */
final class ClContext implements Context {
  /** OpenCL states no limit; this is the largest that a real device is known to have. */
  private static final int MAX_STREAMS = 2_048;

  private static final int CONTEXT_PLATFORM = 0x1084;
  private static final int QUEUE_CONTEXT = 0x1090;
  private static final int QUEUE_PROPERTIES = 0x1093;
  private static final int MEMORY_SIZE = 0x1102;
  private static final int MEMORY_CONTEXT = 0x1106;
  private static final int EVENT_CONTEXT = 0x11D4;
  private static final long OUT_OF_ORDER = 1;
  private static final long PROFILING = 2;

  final String name;
  final ClDevice device;
  final long handle;
  final int alignment;
  final boolean synchronous;

  /** Oclgrind knows only a whole buffer's bounds, so there every argument gets one of its own. */
  final boolean stagesAll;

  final Addresses addresses = new Addresses();

  /** They wait in OpenCL on others' behalf, so that nothing native ever calls into Java. */
  final ExecutorService threads;

  /** For the driver's own commands, which must wait for no stream. */
  final long serviceQueue;

  private final ProgramCache builds = new ProgramCache(this);
  private final long largestAllocation;
  private final long globalBytes;
  private long heldBytes;

  ClContext(String name, ClDevice device) {
    this.name = name;
    this.device = device;
    alignment = device.alignment();
    synchronous = device.isSynchronous();
    stagesAll = device.isOclgrind();
    largestAllocation = device.largestAllocation();
    globalBytes = device.globalBytes();
    try (Arena arena = Arena.ofConfined()) {
      handle =
          Cl.CREATE_CONTEXT.make(
              arena.allocateFrom(JAVA_LONG, CONTEXT_PLATFORM, device.platform(), 0).address(),
              1,
              arena.allocateFrom(JAVA_LONG, device.id()).address(),
              0,
              0);
    }
    HookOptOut.claim(device, handle, true);
    try {
      serviceQueue = Cl.CREATE_QUEUE.make(handle, device.id(), 0);
    } catch (DeviceException failure) {
      release();
      throw failure;
    }
    threads =
        Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("weir-" + name + "-", 0).factory());
  }

  @Override
  public Set<String> streamFlags() {
    return Set.of();
  }

  @Override
  public boolean attributesFailures() {
    return false;
  }

  @Override
  public boolean usesHostAddresses() {
    return false;
  }

  @Override
  public int streamLimit() {
    return MAX_STREAMS;
  }

  @Override
  public int alignment() {
    return alignment;
  }

  @Override
  public int padding() {
    return 0;
  }

  /** Every queue is in order, since one command of Weir's can be several of OpenCL's. */
  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    return new ClQueue(this, Cl.CREATE_QUEUE.make(handle, device.id(), PROFILING));
  }

  /**
   * OpenCL may allocate only at first use, too late for the pool to react; so it is counted here.
   */
  @Override
  public Memory allocate(long bytes) {
    requireAllocatable(bytes);
    count(bytes);
    try {
      return ClMemory.allocate(this, bytes, true, () -> count(-bytes));
    } catch (DeviceException failure) {
      count(-bytes);
      throw failure;
    }
  }

  @Override
  public HostMemory allocateHost(long bytes) {
    requireAllocatable(bytes);
    return PinnedMemory.allocate(this, bytes);
  }

  @Override
  public void fill(Region region, byte value) {
    ((ClMemory) region.memory()).fill(serviceQueue, region, new byte[] {value});
    Cl.FINISH.call(serviceQueue);
  }

  @Override
  public Program load(Kernel kernel) {
    return new ClProgram(this, builds, kernel);
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment queue) {
    requireOwn(Cl.GET_QUEUE_INFO.queryLong(queue.address(), QUEUE_CONTEXT), "queue");
    if ((Cl.GET_QUEUE_INFO.queryLong(queue.address(), QUEUE_PROPERTIES) & OUT_OF_ORDER) != 0) {
      throw new DeviceException("an out-of-order queue cannot be wrapped");
    }
    return new ClQueue(this, Cl.RETAIN_QUEUE.retain(queue.address()));
  }

  @Override
  public Fence wrapFence(MemorySegment event) {
    requireOwn(Cl.GET_EVENT_INFO.queryLong(event.address(), EVENT_CONTEXT), "event");
    return new ClFence(this, Cl.RETAIN_EVENT.retain(event.address()));
  }

  @Override
  public Memory wrapMemory(MemorySegment buffer, long bytes) {
    requireOwn(Cl.GET_MEMORY_INFO.queryLong(buffer.address(), MEMORY_CONTEXT), "buffer");
    long size = Cl.GET_MEMORY_INFO.queryLong(buffer.address(), MEMORY_SIZE);
    if (size < bytes) {
      throw new DeviceException("cannot wrap " + bytes + " bytes in a buffer of " + size);
    }
    return ClMemory.wrap(this, buffer.address());
  }

  /** A thread may still wait for a wrapped event, so the threads are not waited for. */
  @Override
  public void close() {
    threads.shutdown();
    try {
      builds.close();
      Cl.FINISH.call(serviceQueue);
    } finally {
      Cl.RELEASE_QUEUE.release(serviceQueue);
      release();
    }
  }

  private void release() {
    HookOptOut.claim(device, handle, false);
    Cl.RELEASE_CONTEXT.release(handle);
  }

  private void requireAllocatable(long bytes) {
    if (bytes > largestAllocation) {
      throw new DeviceException(
          "device %s cannot allocate %s bytes, since its largest allocation has %s"
              .formatted(name, bytes, largestAllocation));
    }
  }

  private synchronized void count(long bytes) {
    if (bytes > globalBytes - heldBytes) {
      throw new DeviceException(
          "device %s cannot allocate %s bytes: buffers hold %s, and it has %s"
              .formatted(name, bytes, heldBytes, globalBytes));
    }
    heldBytes += bytes;
  }

  private void requireOwn(long context, String what) {
    if (context != handle) {
      throw new DeviceException(
          "that %s is of another OpenCL context; make it in the CL_QUEUE_CONTEXT of one of the streams of device %s"
              .formatted(what, name));
    }
  }
}
