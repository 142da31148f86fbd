package dev.weir.runtime;

import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.timeline.QueuePool;
import java.util.List;

/**
 * Controls the pool that leases a device's physical streams to its models.
 *
 * <p>A new stream gets the first of these that is possible:
 *
 * <ol>
 *   <li>an idle physical stream with the same kind, priority and flags;
 *   <li>a new one, while there are fewer than {@link #spread} such streams;
 *   <li>a share of the one with the fewest declared tasks.
 * </ol>
 *
 * Two streams of one model never share a physical stream, and a stream that is created from the
 * device itself has its own. Changing a setting does not move any open stream.
 *
 * <p>The device owns the pool, so it needs no closing. Any thread may use it, and no method waits
 * for the device's work.
 */
public final class StreamPool {
  private final DeviceLock lock;
  private final OwnerStatus device;
  private final QueuePool queues;

  StreamPool(DeviceLock lock, OwnerStatus device, QueuePool queues) {
    this.lock = lock;
    this.device = device;
    this.queues = queues;
  }

  /** Its physical streams, including the idle ones, oldest first. */
  public List<PhysicalStream> streams() {
    return lock.call(queues::describe);
  }

  /** The most physical streams that it will hold; at first, the driver's limit. */
  public int limit() {
    return lock.call(queues::limit);
  }

  /** Sets the most physical streams that it will hold. The driver's limit still applies. */
  public void setLimit(int streams) {
    requirePositive(streams, "limit");
    change(() -> queues.setLimit(streams));
  }

  /**
   * How many physical streams of one kind, priority and flags it creates before models share them.
   * It also keeps that many when they are idle. The default is an eighth of the limit, from 1 to
   * 32.
   */
  public int spread() {
    return lock.call(queues::spread);
  }

  /** Sets the {@link #spread}. */
  public void setSpread(int streams) {
    requirePositive(streams, "spread");
    change(() -> queues.setSpread(streams));
  }

  /** Whether physical streams are shared, and kept when idle. At first they are. */
  public boolean reuses() {
    return lock.call(queues::reuses);
  }

  /** With reuse off, each new stream gets a new physical stream, which is destroyed with it. */
  public void setReuse(boolean on) {
    change(() -> queues.setReuse(on));
  }

  /** Destroys the idle physical streams, and returns their number. */
  public int trim() {
    return lock.call(queues::trim);
  }

  private void change(Runnable setting) {
    lock.run(
        () -> {
          device.requireOpen();
          setting.run();
        });
  }

  private static void requirePositive(int streams, String setting) {
    if (streams < 1) {
      throw new IllegalArgumentException(
          "a stream pool's " + setting + " must be 1 or more, but is " + streams);
    }
  }
}
