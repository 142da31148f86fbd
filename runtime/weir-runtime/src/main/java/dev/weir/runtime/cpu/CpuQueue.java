package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;

/** Turns the SPI's commands into steps of a schedule. */
final class CpuQueue implements CommandQueue {
  private final QueueExecutor schedule;
  private final ParallelDispatch spread;
  private final CpuHandles handles;
  private final MemorySegment handle;
  private final Consumer<MemorySegment> onClose;

  CpuQueue(
      QueueExecutor schedule,
      ParallelDispatch spread,
      CpuHandles handles,
      MemorySegment handle,
      Consumer<MemorySegment> onClose) {
    this.schedule = schedule;
    this.spread = spread;
    this.handles = handles;
    this.handle = handle;
    this.onClose = onClose;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    schedule.run(() -> spread.run((CpuProgram) program, grid, arguments), observer);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    schedule.run(() -> CpuMemory.bytesOf(to).copyFrom(CpuMemory.bytesOf(from)), observer);
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    schedule.run(() -> HostMemory.fill(CpuMemory.bytesOf(region), pattern), observer);
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    schedule.run(action::run, observer);
  }

  @Override
  public void call(Runnable library, Observer observer) {
    callback(library, observer);
  }

  @Override
  public Fence mark() {
    return new CpuFence(schedule.mark(), handles);
  }

  @Override
  public void await(Fence fence) {
    schedule.await(((CpuFence) fence).milestone);
  }

  @Override
  public boolean isIdle() {
    return schedule.isIdle();
  }

  /** An in-order queue that runs launches as this one does, and that counts as no stream. */
  CpuQueue branch() {
    return new CpuQueue(schedule.sibling(), spread, handles, MemorySegment.NULL, _ -> {});
  }

  void drain() {
    schedule.drain();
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
