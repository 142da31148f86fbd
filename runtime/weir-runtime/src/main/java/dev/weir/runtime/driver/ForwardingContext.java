package dev.weir.runtime.driver;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The base of a wrapper of a {@link Context}. It forwards to the wrapped context, and to that
 * context's extensions. It does not forward {@link #compile}, so a graph's commands pass through
 * the wrapper's queues one by one.
 */
public abstract class ForwardingContext implements Context, ContextExtensions {
  /** The wrapped context. */
  protected final Context device;

  private final ContextExtensions extensions;

  /** Wraps a context. Closing the wrapper closes it. */
  protected ForwardingContext(Context device) {
    this.device = device;
    extensions = ContextExtensions.of(device);
  }

  @Override
  public @Nullable Byte poison() {
    return extensions.poison();
  }

  @Override
  public void onTraceEvent(TraceEvent event) {
    extensions.onTraceEvent(event);
  }

  @Override
  public void afterCall() {
    extensions.afterCall();
  }

  @Override
  public boolean query(BooleanSupplier isComplete) {
    return extensions.query(isComplete);
  }

  @Override
  public boolean timedWait(BooleanSupplier isOver, BooleanSupplier wait) {
    return extensions.timedWait(isOver, wait);
  }

  @Override
  public Set<String> streamFlags() {
    return device.streamFlags();
  }

  @Override
  public boolean attributesFailures() {
    return device.attributesFailures();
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
    return device.load(kernel);
  }

  @Override
  public boolean enablePeerCopies(Memory peer) {
    return device.enablePeerCopies(peer);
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
