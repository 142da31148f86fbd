package dev.weir.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where, on which thread and when a call was made, as far as the producer knows.
 *
 * @param site the call stack, innermost frame first, each usually {@code file:line}; may be empty
 * @param timeNanos a time on the producer's own clock, or {@link #NO_TIME}
 */
public record Origin(List<String> site, @Nullable String thread, long timeNanos) {
  /** The time of an event that has none. */
  public static final long NO_TIME = Long.MIN_VALUE;

  /** An origin with no call stack, thread or time. */
  public static final Origin NONE = new Origin(List.of(), null, NO_TIME);

  /** Copies the call stack. */
  public Origin {
    site = List.copyOf(site);
  }

  /** An origin with only a call stack, innermost frame first. */
  public static Origin at(String... frames) {
    return new Origin(List.of(frames), null, NO_TIME);
  }
}
