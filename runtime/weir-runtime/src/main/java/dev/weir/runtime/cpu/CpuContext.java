package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Node;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** One CPU device. A stream occupies a thread only while it has something to run. */
final class CpuContext implements Context {
  /** Each busy stream is a thread, so their number is bounded, as it is on real devices. */
  private static final int MAX_STREAMS = 2_048;

  /** Runs a launch's groups in order on one thread, as a debugger or an unsafe reduction needs. */
  private static final String SERIAL = "serial";

  private final String name;
  private final int cores;
  private final ExecutorService threads;
  private final WorkerPool workers;
  private final CpuHandles handles = new CpuHandles();
  private final Semaphore streams = new Semaphore(MAX_STREAMS);

  CpuContext(String name, int cores) {
    this.name = name;
    this.cores = cores;
    threads =
        Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("weir-" + name + "-", 0).factory());
    workers = new WorkerPool(threads, cores - 1);
  }

  @Override
  public Set<String> streamFlags() {
    return Set.of(SERIAL);
  }

  @Override
  public boolean attributesFailures() {
    return true;
  }

  @Override
  public boolean usesHostAddresses() {
    return true;
  }

  @Override
  public int streamLimit() {
    return MAX_STREAMS;
  }

  @Override
  public int alignment() {
    return CpuMemory.ALIGNMENT;
  }

  @Override
  public int padding() {
    return 0;
  }

  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    if (!streams.tryAcquire()) {
      throw new DeviceException(
          "device "
              + name
              + " has its limit of "
              + MAX_STREAMS
              + " streams; close those that are finished");
    }
    var executor = new QueueExecutor(threads, unordered ? Math.max(2, cores) : 1);
    var dispatch = new ParallelDispatch(workers, priority, flags.contains(SERIAL) ? 1 : cores);
    return new CpuQueue(
        executor,
        dispatch,
        handles,
        handles.register(executor),
        handle -> {
          handles.remove(handle);
          streams.release();
        });
  }

  @Override
  public Memory allocate(long bytes) {
    return allocateHost(bytes);
  }

  @Override
  public HostMemory allocateHost(long bytes) {
    return CpuMemory.allocate(bytes, name);
  }

  @Override
  public void fill(Region region, byte value) {
    CpuMemory.bytesOf(region).fill(value);
  }

  @Override
  public Optional<Executable> compile(List<CommandQueue> branches, List<Node> nodes) {
    return Optional.of(
        new CpuGraph(branches.stream().map(queue -> ((CpuQueue) queue).branch()).toList(), nodes));
  }

  @Override
  public boolean canCompile(Command command) {
    return true;
  }

  @Override
  public Program load(Kernel kernel) {
    return new CpuProgram(
        kernel,
        kernel
            .cpuBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        kernel
                            + " has no body for device "
                            + name
                            + "; give it one with cpu(...)")));
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment handle) {
    QueueExecutor executor = handles.find(handle, QueueExecutor.class, "stream of device " + name);
    return new CpuQueue(
        executor, new ParallelDispatch(workers, Priority.NORMAL, cores), handles, handle, _ -> {});
  }

  @Override
  public Fence wrapFence(MemorySegment handle) {
    return new CpuFence(
        handles.find(handle, CompletionLatch.class, "event of device " + name), handles);
  }

  @Override
  public Memory wrapMemory(MemorySegment handle, long bytes) {
    return CpuMemory.wrap(handle, bytes);
  }

  /** The queues are idle, so this waits only for their threads to exit. */
  @Override
  public void close() {
    threads.close();
  }
}
