package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.driver.HostCopies;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;

/** The SPI's queue, over a {@link QueueExecutor}. */
final class CpuQueue implements CommandQueue {
  private final QueueExecutor executor;
  private final ParallelDispatch dispatch;
  private final CpuHandles handles;
  private final MemorySegment handle;
  private final Consumer<MemorySegment> onClose;

  CpuQueue(
      QueueExecutor executor,
      ParallelDispatch dispatch,
      CpuHandles handles,
      MemorySegment handle,
      Consumer<MemorySegment> onClose) {
    this.executor = executor;
    this.dispatch = dispatch;
    this.handles = handles;
    this.handle = handle;
    this.onClose = onClose;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    executor.run(() -> dispatch.run((CpuProgram) program, grid, arguments), observer);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    executor.run(() -> CpuMemory.bytesOf(to).copyFrom(CpuMemory.bytesOf(from)), observer);
  }

  @Override
  public void copy2D(Command.Copy2D copy, Observer observer) {
    executor.run(() -> HostCopies.copy(copy), observer);
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    executor.run(() -> HostMemory.fill(CpuMemory.bytesOf(region), pattern), observer);
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    executor.run(action::run, observer);
  }

  @Override
  public void call(Runnable library, Observer observer) {
    callback(library, observer);
  }

  @Override
  public Fence mark() {
    return new CpuFence(executor.mark(), handles);
  }

  @Override
  public void await(Fence fence) {
    executor.await(((CpuFence) fence).latch);
  }

  @Override
  public boolean isIdle() {
    return executor.isIdle();
  }

  /**
   * An in-order queue with this one's priority and flags, which does not count towards the stream
   * limit.
   */
  CpuQueue branch() {
    return new CpuQueue(executor.sibling(), dispatch, handles, MemorySegment.NULL, _ -> {});
  }

  void drain() {
    executor.drain();
  }

  @Override
  public MemorySegment nativeHandle() {
    return handle;
  }

  @Override
  public void close() {
    onClose.accept(handle);
  }
}
