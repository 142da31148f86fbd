package dev.weir.runtime.stream;

import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.QueueLease;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;

/** The open streams and events of one owner. Guarded by the device's lock. */
public final class OwnedStreams {
  final OwnerStatus owner;
  final QueueLease.Holder leaseHolder;
  final Set<StreamState> streams = new LinkedHashSet<>();
  final Set<EventState> events = new LinkedHashSet<>();
  final OrphanedWork orphanedWork;

  public OwnedStreams(OwnerStatus owner, HostWaiter waiter) {
    this.owner = owner;
    leaseHolder = new QueueLease.Holder(owner.model());
    orphanedWork = new OrphanedWork(waiter);
  }

  /** The streams that are not destroyed yet, oldest first. */
  public Collection<StreamState> streams() {
    return Collections.unmodifiableSet(streams);
  }

  /** The open events, oldest first. */
  public Collection<EventState> events() {
    return Collections.unmodifiableSet(events);
  }

  /** Makes a wait cover all the owner's work, including what its aborted streams left running. */
  public void addTo(HostWait wait) {
    streams.forEach(stream -> stream.addTo(wait));
    orphanedWork.addTo(wait);
  }
}
