package dev.weir.runtime.driver;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import java.util.function.Consumer;

/**
 * A callback that holds its queue until a fence of another driver is done. It is its own observer,
 * since a wait is never skipped.
 *
 * @param awaited the other driver's own fence, which only identifies the work
 * @param shared the same fence, in a form that stays valid however late this runs
 */
public record FenceRelay(Fence awaited, Fence shared, Consumer<DeviceException> onFailure)
    implements Runnable, Observer {
  private static final long POLL_NANOS = 10_000_000;

  /** Makes the later commands of a queue wait. */
  public static void enqueue(
      CommandQueue queue,
      boolean inOrder,
      Fence awaited,
      Fence shared,
      Consumer<DeviceException> onFailure) {
    var relay = new FenceRelay(awaited, shared, onFailure);
    queue.callback(relay, relay);
    if (!inOrder) {
      try (Fence relayed = queue.mark()) {
        queue.await(relayed);
      }
    }
  }

  @Override
  public void run() {
    while (!shared.isDone()) {
      var _ = shared.await(POLL_NANOS);
    }
  }

  @Override
  public boolean starting() {
    return true;
  }

  @Override
  public void failed(Throwable cause) {
    onFailure.accept(
        new DeviceException("a wait for another device failed: " + cause.getMessage(), cause));
  }

  @Override
  public void finished() {}
}
