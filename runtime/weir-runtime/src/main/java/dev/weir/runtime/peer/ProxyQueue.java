package dev.weir.runtime.peer;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A queue that runs nothing, and only waits for fences of one stream of another device. Its
 * timeline stands for that stream, so a pool can wait for the stream under its own device's lock.
 */
final class ProxyQueue implements CommandQueue {
  /**
   * A fence that is done when its device has failed, since that device's work is then over. The
   * failure is for the stream's users to see, and must not fail this device's allocations.
   */
  private record ProxyFence(Fence fence) implements Fence {
    /** A single refusal may come from a device that is still working. */
    private static final int MAX_ATTEMPTS = 3;

    @Override
    public boolean isDone() {
      for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        try {
          return fence.isDone();
        } catch (DeviceException _) {
          // Ask again.
        }
      }
      return true;
    }

    @Override
    public boolean await(long timeoutNanos) {
      try {
        return fence.await(timeoutNanos);
      } catch (DeviceException _) {
        return isDone();
      }
    }

    @Override
    public long nanosSince(Fence start) {
      return fence.nanosSince(start);
    }

    @Override
    public MemorySegment nativeHandle() {
      return fence.nativeHandle();
    }

    @Override
    public void close() {}
  }

  /** A stream's fences are done in order, so the last one stands for them all. */
  private @Nullable Fence last;

  /**
   * The fence must stay valid, as a {@link dev.weir.runtime.timeline.Timepoint#share shared} one
   * does.
   */
  @Override
  public void await(Fence fence) {
    last = new ProxyFence(fence);
  }

  @Override
  public Fence mark() {
    return Objects.requireNonNull(last, "a proxy is marked only after a wait");
  }

  @Override
  public boolean isIdle() {
    return last == null || last.isDone();
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.NULL;
  }

  @Override
  public void close() {}

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    throw runsNothing();
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    throw runsNothing();
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    throw runsNothing();
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    throw runsNothing();
  }

  @Override
  public void call(Runnable library, Observer observer) {
    throw runsNothing();
  }

  private static UnsupportedOperationException runsNothing() {
    return new UnsupportedOperationException("a proxy queue runs no commands");
  }
}
