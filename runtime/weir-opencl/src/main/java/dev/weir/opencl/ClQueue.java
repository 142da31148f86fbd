package dev.weir.opencl;

import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One reference to an in-order queue. What the device has been given cannot be taken back or
 * watched, so only host code is ever skipped, or observed.
 */
final class ClQueue implements CommandQueue {
  private final ClContext context;
  private final long queue;
  private final ClHostCallbacks host;

  /** OpenCL cannot be asked whether a queue is idle, only whether its last marker is done. */
  private @Nullable ClFence tail;

  private boolean pastTail;

  /** Takes over the reference. */
  ClQueue(ClContext context, long queue) {
    this.context = context;
    this.queue = queue;
    host = new ClHostCallbacks(context, queue);
    ExitDrain.add(this, context, queue);
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    pastTail = true;
    ((ClProgram) program).launch(queue, grid, arguments);
    LaunchCalls.flush(queue);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    if (from.bytes() == 0) {
      return;
    }
    if (from.memory() instanceof PinnedMemory && to.memory() instanceof PinnedMemory) {
      callback(() -> PinnedMemory.bytesOf(to).copyFrom(PinnedMemory.bytesOf(from)), observer);
    } else {
      Transfers.copy(queue, from, to);
      given();
    }
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    if (region.memory() instanceof ClMemory memory) {
      memory.fill(queue, region, pattern);
      given();
    } else {
      callback(() -> HostMemory.fill(PinnedMemory.bytesOf(region), pattern), observer);
    }
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    host.run(() -> observer.watch(action::run));
    given();
  }

  @Override
  public void call(Runnable library, Observer observer) {
    observer.watch(library::run);
    given();
  }

  @Override
  public Fence mark() {
    return new ClFence(context, Cl.RETAIN_EVENT.retain(newTail().event));
  }

  /** OpenCL lets a queue wait only for events of its own context. */
  @Override
  public void await(Fence fence) {
    ClFence other = (ClFence) fence;
    if (other.context == context) {
      ClHostCallbacks.barrier(queue, other.event);
    } else {
      host.runAfter(Cl.RETAIN_EVENT.retain(other.event), () -> {});
    }
    given();
  }

  @Override
  public boolean isIdle() {
    ClFence last = pastTail ? newTail() : tail;
    return last == null || last.isDone();
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.ofAddress(queue);
  }

  @Override
  public void close() {
    ExitDrain.remove(this);
    try (var _ = tail) {
      Cl.RELEASE_QUEUE.release(queue);
    }
  }

  private ClFence newTail() {
    var next = new ClFence(context, Cl.MARKER.enqueue(queue, 0, 0));
    try (var _ = tail) {
      tail = next;
      pastTail = false;
      LaunchCalls.flush(queue);
    }
    return next;
  }

  private void given() {
    pastTail = true;
    LaunchCalls.flush(queue);
  }
}
