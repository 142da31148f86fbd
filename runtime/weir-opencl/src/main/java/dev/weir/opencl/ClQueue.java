package dev.weir.opencl;

import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import dev.weir.vendor.memory.PinnedMemory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A command queue that is one reference to an in-order {@code cl_command_queue}. Work enqueued on
 * the device cannot be cancelled or observed, so only host code is ever skipped or reported to its
 * {@link Observer}.
 */
final class ClQueue implements CommandQueue {
  private final NativeContext context;
  private final long queue;
  private final ClHostCallbacks callbacks;

  /** OpenCL cannot be asked whether a queue is idle, only whether its last marker is done. */
  private @Nullable ClFence lastMarker;

  private boolean enqueuedSinceMarker;

  /** Takes ownership of the reference. */
  ClQueue(NativeContext context, long queue) {
    this.context = context;
    this.queue = queue;
    callbacks = new ClHostCallbacks(context, queue);
    ExitDrain.add(this, context, queue);
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    enqueuedSinceMarker = true;
    ((ClProgram) program).launch(queue, grid, arguments);
    LaunchCalls.flush(queue);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    if (from.bytes() == 0) {
      return;
    }
    if (PinnedMemory.isPinned(from) && PinnedMemory.isPinned(to)) {
      callback(() -> PinnedMemory.copy(from, to), observer);
    } else {
      ClCopies.copy(queue, from, to);
      flushEnqueued();
    }
  }

  @Override
  public void copy2D(Command.Copy2D copy, Observer observer) {
    if (PinnedMemory.isPinned(copy.from()) && PinnedMemory.isPinned(copy.to())) {
      callback(() -> PinnedMemory.copy(copy), observer);
    } else {
      ClRectangles.copy(context.handle, queue, copy);
      flushEnqueued();
    }
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    if (region.memory() instanceof ClMemory memory) {
      memory.fill(queue, region, pattern);
      flushEnqueued();
    } else {
      callback(() -> PinnedMemory.fill(region, pattern), observer);
    }
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    callbacks.enqueue(() -> observer.watch(action::run));
    flushEnqueued();
  }

  @Override
  public void call(Runnable library, Observer observer) {
    observer.watch(library::run);
    flushEnqueued();
  }

  @Override
  public Fence mark() {
    return new ClFence(context, Cl.RETAIN_EVENT.retain(enqueueMarker().event));
  }

  /** OpenCL lets a queue wait only for events of its own context. */
  @Override
  public void await(Fence fence) {
    ClFence other = (ClFence) fence;
    if (other.context == context) {
      ClHostCallbacks.enqueueBarrier(queue, other.event);
    } else {
      callbacks.enqueueAfter(Cl.RETAIN_EVENT.retain(other.event), () -> {});
    }
    flushEnqueued();
  }

  @Override
  public boolean isIdle() {
    ClFence last = enqueuedSinceMarker ? enqueueMarker() : lastMarker;
    return last == null || last.isDone();
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.ofAddress(queue);
  }

  @Override
  public void close() {
    ExitDrain.remove(this);
    try (var _ = lastMarker) {
      Cl.RELEASE_QUEUE.release(queue);
    }
  }

  private ClFence enqueueMarker() {
    var next = new ClFence(context, Cl.MARKER.enqueue(queue, 0, 0));
    try (var _ = lastMarker) {
      lastMarker = next;
      enqueuedSinceMarker = false;
      LaunchCalls.flush(queue);
    }
    return next;
  }

  private void flushEnqueued() {
    enqueuedSinceMarker = true;
    LaunchCalls.flush(queue);
  }
}
