package dev.weir.runtime.timeline;

import dev.weir.runtime.Priority;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One of the driver's queues, and the leases on it. Guarded by the device's lock. */
final class PooledQueue {
  /** What streams must agree on to share one. */
  record SharingKey(StreamKind kind, Priority priority, Set<String> flags) {
    static SharingKey of(StreamOptions options) {
      return new SharingKey(options.kind(), options.priority(), options.driverFlags());
    }
  }

  final int id;
  final SharingKey key;
  final CommandQueue queue;
  final List<QueueLease> leases = new ArrayList<>(2);

  /**
   * Someone else created it, so it is neither shared nor kept, and does not count towards the
   * limit.
   */
  final boolean foreign;

  boolean exclusive;

  /** The driver could not say whether its work is done, so it is not used again. */
  boolean broken;

  @Nullable StreamTimeline lastSubmitter;

  PooledQueue(int id, SharingKey key, CommandQueue queue, boolean foreign) {
    this.id = id;
    this.key = key;
    this.queue = queue;
    this.foreign = foreign;
  }

  long tasks() {
    long tasks = 0;
    for (QueueLease lease : leases) {
      tasks += lease.tasks;
    }
    return tasks;
  }

  /** Whether it still has work of a destroyed stream, which may be stuck. */
  boolean hasOrphanedWork() {
    return leases.stream().anyMatch(lease -> lease.orphaned);
  }

  boolean isShareableWith(QueueLease.Holder holder) {
    return !exclusive
        && !broken
        && leases.stream().noneMatch(lease -> lease.holder.equals(holder) && lease.isStream());
  }
}
