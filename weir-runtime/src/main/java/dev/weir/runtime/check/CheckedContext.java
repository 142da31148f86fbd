package dev.weir.runtime.check;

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

/**
 * Any driver's device, on which every launch is checked. It has no graphs of its own, so that a
 * replay's launches are checked too.
 */
public record CheckedContext(Context device) implements Context {
  /** What fresh memory is filled with: a NaN in every floating type, and -1 in every signed one. */
  public static final byte POISON = -1;

  @Override
  public Set<String> streamFlags() {
    return device.streamFlags();
  }

  @Override
  public boolean attributesFailures() {
    return true;
  }

  @Override
  public boolean usesHostAddresses() {
    return device.usesHostAddresses();
  }

  @Override
  public int streamLimit() {
    return device.streamLimit();
  }

  @Override
  public int alignment() {
    return device.alignment();
  }

  @Override
  public int padding() {
    return device.padding();
  }

  /** A checked launch is several commands, so every queue is in order. */
  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    return new CheckedQueue(device, device.createQueue(priority, false, flags));
  }

  @Override
  public Memory allocate(long bytes) {
    return device.allocate(bytes);
  }

  @Override
  public HostMemory allocateHost(long bytes) {
    return device.allocateHost(bytes);
  }

  @Override
  public void fill(Region region, byte value) {
    device.fill(region, value);
  }

  @Override
  public Program load(Kernel kernel) {
    return new CheckedProgram(kernel, device.load(kernel));
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment handle) {
    return new CheckedQueue(device, device.wrapQueue(handle));
  }

  @Override
  public Fence wrapFence(MemorySegment handle) {
    return device.wrapFence(handle);
  }

  @Override
  public Memory wrapMemory(MemorySegment handle, long bytes) {
    return device.wrapMemory(handle, bytes);
  }

  @Override
  public void close() {
    device.close();
  }
}
