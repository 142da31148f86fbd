package dev.weir.runtime;

import dev.weir.trace.StreamKind;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/**
 * One of the driver's streams, as it was at one moment.
 *
 * @param id a number that no other stream of this opening of the device has had
 * @param driverId the number by which the vendor's profilers and logs know it, if it has one
 * @param isExclusive whether its holder has it to itself
 * @param models the models that hold it; none if it is idle or the device's own
 * @param streams the open streams that run on it
 * @param tasks the sum of the {@link StreamOptions#tasks} that those declared
 */
public record PhysicalStream(
    int id,
    OptionalLong driverId,
    StreamKind kind,
    Priority priority,
    Set<String> driverFlags,
    boolean isExclusive,
    List<String> models,
    List<String> streams,
    long tasks) {
  /** Copies the collections. */
  public PhysicalStream {
    driverFlags = Set.copyOf(driverFlags);
    models = List.copyOf(models);
    streams = List.copyOf(streams);
  }
}
