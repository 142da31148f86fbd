package dev.weir.runtime.driver;

import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** The base of a wrapper of a {@link CommandQueue} that changes only launches and closing. */
public abstract class ForwardingQueue implements CommandQueue {
  /** The wrapped queue. */
  protected final CommandQueue queue;

  /** Wraps a queue. */
  protected ForwardingQueue(CommandQueue queue) {
    this.queue = queue;
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    queue.copy(from, to, observer);
  }

  @Override
  public void copy2D(Command.Copy2D copy, Observer observer) {
    queue.copy2D(copy, observer);
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    queue.fill(region, pattern, observer);
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    queue.callback(action, observer);
  }

  @Override
  public void call(Runnable library, Observer observer) {
    queue.call(library, observer);
  }

  @Override
  public Fence mark() {
    return queue.mark();
  }

  @Override
  public void await(Fence fence) {
    queue.await(fence);
  }

  @Override
  public boolean isIdle() {
    return queue.isIdle();
  }

  @Override
  public MemorySegment nativeHandle() {
    return queue.nativeHandle();
  }

  @Override
  public OptionalLong id() {
    return queue.id();
  }
}
