package dev.weir.schedule;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the trace says of a command or a host's call, by which a schedule knows it in another run.
 *
 * @param stream its stream's {@link #key}
 * @param keys its own, or for a recorded sequence, those of its parts
 * @param spans the memory that it touches
 */
public record CommandKey(int stream, List<Integer> keys, List<Span> spans) {
  /** That of a command which the trace does not show. */
  public static final CommandKey NONE = new CommandKey(0, List.of(), List.of());

  /** Bytes of an address space, or of a buffer whose address is not known. */
  public record Span(String space, long from, long bytes, boolean write) {
    boolean conflictsWith(Span other) {
      return (write || other.write)
          && space.equals(other.space)
          && Math.min(bytes, other.bytes) > 0
          && (Long.compareUnsigned(other.from - from, bytes) < 0
              || Long.compareUnsigned(from - other.from, other.bytes) < 0);
    }
  }

  /**
   * The same for the same name and site in any process, and never {@link SchedulePlan.Race#ANY}.
   */
  public static int key(@Nullable String name, List<String> site) {
    int hash = (name + " " + site).hashCode();
    return hash == SchedulePlan.Race.ANY ? 1 : hash;
  }

  /** That of one command which runs all these, on this one's stream. */
  public CommandKey with(List<CommandKey> parts) {
    var allKeys = new ArrayList<>(keys);
    var allSpans = new ArrayList<>(spans);
    for (CommandKey part : parts) {
      allKeys.addAll(part.keys);
      allSpans.addAll(part.spans);
    }
    return new CommandKey(stream, allKeys, allSpans);
  }

  boolean conflictsWith(CommandKey other) {
    return spans.stream().anyMatch(span -> other.spans.stream().anyMatch(span::conflictsWith));
  }
}
