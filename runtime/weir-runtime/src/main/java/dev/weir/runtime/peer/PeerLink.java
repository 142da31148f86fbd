package dev.weir.runtime.peer;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import org.jspecify.annotations.Nullable;

/**
 * What a device keeps for one stream of another device that copies to or from its buffers. Each
 * such stream has its own link, so no copy waits behind another stream's. Guarded by the lock of
 * the buffers' device.
 */
final class PeerLink {
  private static final QueueLease.Holder HOLDER = new QueueLease.Holder(null);

  private static final int MAX_ATTEMPTS = 3;

  /** How many calls are about to enqueue a copy on it. */
  int callers;

  private final QueuePool queues;
  private final String name;
  private final QueueLease proxy;
  private @Nullable QueueLease transfers;

  PeerLink(QueuePool queues, String stream) {
    this.queues = queues;
    name = "copies of " + stream;
    proxy = queues.wrap(HOLDER, name, new ProxyQueue());
  }

  /** The timeline that stands for the stream among the users of this device's buffers. */
  StreamTimeline proxy() {
    return proxy.timeline();
  }

  /**
   * Adds a tick to the proxy, which is complete when the stream has done the work that it has now.
   * The lock of the stream's device must be held too.
   */
  void follow(StreamTimeline stream) {
    Timepoint end = markPersistently(stream);
    try {
      proxy().orderAfter(Timepoint.foreign(end.share()));
      proxy().mark().release();
    } finally {
      end.release();
    }
  }

  /** The timeline that copies between this device's memory and staging. It is leased on demand. */
  StreamTimeline transfers() {
    if (transfers == null) {
      transfers = queues.lease(HOLDER, name, StreamOptions.STANDARD);
    }
    return transfers.timeline();
  }

  boolean isIdle() {
    return callers == 0 && proxy().poll() == proxy().lastTick();
  }

  void addTo(PendingWork work) {
    work.add(proxy(), proxy().lastTick());
    if (transfers != null) {
      work.add(transfers.timeline(), transfers.timeline().lastTick());
    }
  }

  /** Ends its leases. The queue pool keeps one whose work is not known to be done. */
  void release(FailureCollector failures) {
    failures.attempt(() -> queues.release(proxy));
    QueueLease leased = transfers;
    if (leased != null) {
      failures.attempt(leased.timeline()::poll);
      failures.attempt(() -> queues.release(leased));
    }
  }

  /** The copy is enqueued by now, so only a device that has died may leave it without a fence. */
  private static Timepoint markPersistently(StreamTimeline stream) {
    for (int attempt = 1; ; attempt++) {
      try {
        return stream.mark();
      } catch (DeviceException refusal) {
        if (attempt == MAX_ATTEMPTS) {
          throw refusal;
        }
      }
    }
  }
}
