package dev.weir.opencl;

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
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** One open OpenCL device: the driver SPI, on a {@code cl_context} of its own. */
final class ClContext implements Context {
  /** OpenCL states no limit. This is the largest that a real device is known to have. */
  private static final int MAX_STREAMS = 2_048;

  private static final int QUEUE_CONTEXT = 0x1090;
  private static final int QUEUE_PROPERTIES = 0x1093;
  private static final int MEMORY_SIZE = 0x1102;
  private static final int MEMORY_CONTEXT = 0x1106;
  private static final int EVENT_CONTEXT = 0x11D4;
  private static final long OUT_OF_ORDER = 1;
  private static final long PROFILING = 2;

  private final NativeContext context;
  private final int alignment;
  private final AllocationLimits limits;
  private final SyntheticAddresses addresses = new SyntheticAddresses();
  private final ProgramCache programs;
  private final ArgumentStaging staging;

  ClContext(String name, ClDevice device) {
    // The device is queried first, so that a failed query leaves no context behind.
    alignment = device.alignment();
    limits = new AllocationLimits(name, device);
    // Oclgrind knows only a whole buffer's bounds, so there each argument gets its own buffer.
    boolean stageAll = device.isOclgrind();

    context = new NativeContext(name, device);
    programs = new ProgramCache(context);
    staging = new ArgumentStaging(context.handle, addresses, alignment, stageAll);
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

  /** Every queue is in-order, since one of Weir's commands can be several of OpenCL's. */
  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    return new ClQueue(
        context, Cl.CREATE_QUEUE.create(context.handle, context.device.id(), PROFILING));
  }

  @Override
  public Memory allocate(long bytes) {
    limits.reserve(bytes);
    try {
      return ClMemory.allocate(context.handle, addresses, bytes, true, () -> limits.release(bytes));
    } catch (DeviceException failure) {
      limits.release(bytes);
      throw failure;
    }
  }

  @Override
  public HostMemory allocateHost(long bytes) {
    limits.checkSize(bytes);
    return PinnedBuffers.allocate(context.handle, context.serviceQueue, bytes);
  }

  @Override
  public void fill(Region region, byte value) {
    ((ClMemory) region.memory()).fill(context.serviceQueue, region, new byte[] {value});
    Cl.FINISH.call(context.serviceQueue);
  }

  @Override
  public Program load(Kernel kernel) {
    return new ClProgram(context, programs, staging, kernel);
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment queue) {
    requireThisContext(Cl.GET_QUEUE_INFO.queryLong(queue.address(), QUEUE_CONTEXT), "queue");
    if ((Cl.GET_QUEUE_INFO.queryLong(queue.address(), QUEUE_PROPERTIES) & OUT_OF_ORDER) != 0) {
      throw new DeviceException("an out-of-order queue cannot be wrapped");
    }
    return new ClQueue(context, Cl.RETAIN_QUEUE.retain(queue.address()));
  }

  @Override
  public Fence wrapFence(MemorySegment event) {
    requireThisContext(Cl.GET_EVENT_INFO.queryLong(event.address(), EVENT_CONTEXT), "event");
    return new ClFence(context, Cl.RETAIN_EVENT.retain(event.address()));
  }

  @Override
  public Memory wrapMemory(MemorySegment buffer, long bytes) {
    requireThisContext(Cl.GET_MEMORY_INFO.queryLong(buffer.address(), MEMORY_CONTEXT), "buffer");
    long size = Cl.GET_MEMORY_INFO.queryLong(buffer.address(), MEMORY_SIZE);
    if (size < bytes) {
      throw new DeviceException("cannot wrap " + bytes + " bytes in a buffer of " + size);
    }
    return ClMemory.wrap(addresses, buffer.address());
  }

  @Override
  public void close() {
    try (context) {
      programs.close();
    }
  }

  private void requireThisContext(long owner, String what) {
    if (owner != context.handle) {
      throw new DeviceException(
          "that %s is of another OpenCL context; make it in the CL_QUEUE_CONTEXT of one of the streams of device %s"
              .formatted(what, context.deviceName));
    }
  }
}
