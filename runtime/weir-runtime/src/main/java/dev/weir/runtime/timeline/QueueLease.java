package dev.weir.runtime.timeline;

import org.jspecify.annotations.Nullable;

/** A logical stream's lease on a {@link PooledQueue}. Guarded by the device's lock. */
public final class QueueLease {
  /**
   * The owner of some leases.
   *
   * @param model its id, or null for the device itself
   */
  public record Holder(@Nullable String model) {
    @Override
    public String toString() {
      return model == null ? "the device itself" : "model " + model;
    }
  }

  final Holder holder;

  /** The stream's id, or null for a side branch of a graph. */
  final @Nullable String stream;

  final int tasks;
  final StreamTimeline timeline;

  /**
   * Its stream is destroyed, and it lasts only until the work that could not be skipped is done.
   */
  boolean orphaned;

  QueueLease(PooledQueue queue, Holder holder, @Nullable String stream, int tasks) {
    this.holder = holder;
    this.stream = stream;
    this.tasks = tasks;
    timeline = new StreamTimeline(queue);
    queue.leases.add(this);
  }

  public StreamTimeline timeline() {
    return timeline;
  }

  /** A second lease on the same queue, for a side branch of a graph. */
  public QueueLease branch() {
    return new QueueLease(timeline.pooledQueue, holder, null, 0);
  }

  boolean isStream() {
    return stream != null && !orphaned;
  }
}
