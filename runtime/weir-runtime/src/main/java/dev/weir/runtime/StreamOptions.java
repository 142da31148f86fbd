package dev.weir.runtime;

import dev.weir.trace.StreamKind;
import java.util.Objects;
import java.util.Set;

/**
 * How to make a stream. Streams share a physical one only if they agree on kind, priority and
 * flags.
 *
 * @param driverFlags some of {@link Device#streamFlags}
 * @param tasks how busy it will be, in any unit that all models agree on, such as launches for each
 *     request; a new stream shares the physical one that has the fewest
 * @param isExclusive whether it has its physical stream to itself
 */
public record StreamOptions(
    StreamKind kind, Priority priority, Set<String> driverFlags, int tasks, boolean isExclusive) {
  /** An independent stream with normal priority, no flag and one task, which may be shared. */
  public static final StreamOptions STANDARD = of(StreamKind.INDEPENDENT);

  /** Copies the flags. */
  public StreamOptions {
    Objects.requireNonNull(kind, "kind");
    Objects.requireNonNull(priority, "priority");
    driverFlags = Set.copyOf(driverFlags);
    if (tasks < 0) {
      throw new IllegalArgumentException("a stream cannot declare " + tasks + " tasks");
    }
  }

  /** {@link #STANDARD}, but of this kind. */
  public static StreamOptions of(StreamKind kind) {
    return new StreamOptions(kind, Priority.NORMAL, Set.of(), 1, false);
  }

  /** The same with another priority. */
  public StreamOptions withPriority(Priority newPriority) {
    return new StreamOptions(kind, newPriority, driverFlags, tasks, isExclusive);
  }

  /** The same with these flags of the driver's own. */
  public StreamOptions withFlags(String... flags) {
    return new StreamOptions(kind, priority, Set.of(flags), tasks, isExclusive);
  }

  /** The same with another task count. */
  public StreamOptions withTasks(int count) {
    return new StreamOptions(kind, priority, driverFlags, count, isExclusive);
  }

  /** The same, on a physical stream of its own. */
  public StreamOptions exclusive() {
    return new StreamOptions(kind, priority, driverFlags, tasks, true);
  }
}
