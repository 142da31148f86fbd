package dev.weir.runtime;

import dev.weir.trace.StreamKind;
import java.util.Objects;
import java.util.Set;

/**
 * The options for creating a stream. Streams share a physical stream only if they have the same
 * kind, priority and flags.
 *
 * @param driverFlags some of {@link Device#streamFlags}
 * @param tasks how busy the stream will be, in any unit that all models agree on, such as launches
 *     per request. A new stream shares the physical stream that has the fewest tasks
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

  /** These options with another priority. */
  public StreamOptions withPriority(Priority newPriority) {
    return new StreamOptions(kind, newPriority, driverFlags, tasks, isExclusive);
  }

  /** These options with the given driver-specific flags. */
  public StreamOptions withFlags(String... flags) {
    return new StreamOptions(kind, priority, Set.of(flags), tasks, isExclusive);
  }

  /** These options with another task count. */
  public StreamOptions withTasks(int count) {
    return new StreamOptions(kind, priority, driverFlags, count, isExclusive);
  }

  /** These options, on a physical stream that is not shared. */
  public StreamOptions exclusive() {
    return new StreamOptions(kind, priority, driverFlags, tasks, true);
  }
}
