package dev.weir.runtime.stream;

import org.jspecify.annotations.Nullable;

/** A logical stream's hold on a physical one. Guarded by the device's gate. */
public final class Lease {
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
  final Progress progress;

  /**
   * Its stream is destroyed, and it lasts only until the work that could not be dropped is done.
   */
  boolean lingering;

  Lease(Physical physical, Holder holder, @Nullable String stream, int tasks) {
    this.holder = holder;
    this.stream = stream;
    this.tasks = tasks;
    progress = new Progress(physical);
    physical.leases.add(this);
  }

  /** Its share of the physical stream. */
  public Progress progress() {
    return progress;
  }

  /** A second lease on the same physical stream, for a branch of a graph. */
  public Lease branch() {
    return new Lease(progress.physical, holder, null, 0);
  }

  boolean isStream() {
    return stream != null && !lingering;
  }
}
