package dev.weir.runtime;

import dev.weir.trace.StreamKind;
import java.util.Objects;
import java.util.Set;

/**
 * How to make a stream.
 *
 * @param driverFlags some of {@link Device#streamFlags}
 */
public record StreamOptions(StreamKind kind, Priority priority, Set<String> driverFlags) {
  /** Copies the flags. */
  public StreamOptions {
    Objects.requireNonNull(kind, "kind");
    Objects.requireNonNull(priority, "priority");
    driverFlags = Set.copyOf(driverFlags);
  }

  /** A stream of this kind, with normal priority and no flag. */
  public static StreamOptions of(StreamKind kind) {
    return new StreamOptions(kind, Priority.NORMAL, Set.of());
  }

  /** The same with another priority. */
  public StreamOptions withPriority(Priority newPriority) {
    return new StreamOptions(kind, newPriority, driverFlags);
  }

  /** The same with these flags of the driver's own. */
  public StreamOptions withFlags(String... flags) {
    return new StreamOptions(kind, priority, Set.of(flags));
  }
}
