package dev.weir.runtime.peer;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.timeline.StreamTimeline;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A device's links to other devices' streams. Guarded by the device's lock. */
public final class PeerLinks {
  private final QueuePool queues;
  private final List<BlockPool> pools;
  private final HostWaiter waiter;
  private final Map<StreamTimeline, PeerLink> links = new HashMap<>();

  /** The work of released links that is not known to be done. */
  private final PendingWork unfinished = new PendingWork();

  public PeerLinks(QueuePool queues, List<BlockPool> pools, HostWaiter waiter) {
    this.queues = queues;
    this.pools = pools;
    this.waiter = waiter;
  }

  /** The link for a stream. It stays until the caller has subtracted itself from its callers. */
  PeerLink acquire(StreamState stream) {
    PeerLink link = links.get(stream.timeline());
    if (link == null) {
      releaseIdle();
      link = new PeerLink(queues, stream.id());
      links.put(stream.timeline(), link);
    }
    link.callers++;
    return link;
  }

  /**
   * Waits for the copies that still use the device's memory, and releases every link. Call this
   * when its buffers are closed, so that no copy can be added.
   */
  public void close() {
    var failures = new FailureCollector();
    List<PeerLink> all = List.copyOf(links.values());
    links.clear();
    all.forEach(link -> link.addTo(unfinished));
    failures.attempt(() -> waiter.drain(unfinished));
    all.forEach(link -> release(link, failures));
    failures.throwIfAny();
  }

  private void releaseIdle() {
    List<PeerLink> idle = links.values().stream().filter(PeerLink::isIdle).toList();
    links.values().removeAll(Set.copyOf(idle));
    var failures = new FailureCollector();
    for (PeerLink link : idle) {
      link.addTo(unfinished);
      release(link, failures);
    }
    failures.throwIfAny();
  }

  /** Reclaiming the blocks tells the trace that the copies are over before the memory is reused. */
  private void release(PeerLink link, FailureCollector failures) {
    link.release(failures);
    failures.attemptEach(pools, pool -> pool.reclaimFrom(link.proxy()));
  }
}
