package dev.weir.runtime.timeline;

import org.jspecify.annotations.Nullable;

/** A logical stream's hold on a physical one. Guarded by the device's gate. */
public final class QueueLease {
  /**
   * Who holds leases.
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

  /** Null for a branch of a graph, which is no stream of its model's. */
  final @Nullable String stream;

  final int tasks;
  final StreamTimeline timeline;

  /**
   * Its stream is destroyed, and it lasts only until the work that could not be dropped is done.
   */
  boolean orphaned;

  QueueLease(PooledQueue physical, Holder holder, @Nullable String stream, int tasks) {
    this.holder = holder;
    this.stream = stream;
    this.tasks = tasks;
    timeline = new StreamTimeline(physical);
    physical.leases.add(this);
  }

  /** Its share of the physical stream. */
  public StreamTimeline timeline() {
    return timeline;
  }

  /** A second lease on the same physical stream, for a branch of a graph. */
  public QueueLease branch() {
    return new QueueLease(timeline.pooledQueue, holder, null, 0);
  }

  boolean isStream() {
    return stream != null && !orphaned;
  }
}
