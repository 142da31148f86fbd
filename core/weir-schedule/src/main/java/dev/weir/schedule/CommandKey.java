package dev.weir.schedule;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Identifies a command or a host access by what the trace says about it, so that a schedule can
 * recognize it in another run.
 *
 * @param stream the {@link #key} of its stream
 * @param keys its own key, or for a recorded sequence of commands, the keys of those commands
 * @param spans the memory that it accesses
 */
public record CommandKey(int stream, List<Integer> keys, List<Span> spans) {
  /** The key of a command that the trace does not show. */
  public static final CommandKey NONE = new CommandKey(0, List.of(), List.of());

  /** Bytes of an address space, or of a buffer whose address is not known. */
  public record Span(String space, long from, long bytes, boolean write) {
    /** Whether they overlap, and one of them is written. */
    public boolean conflictsWith(Span other) {
      return (write || other.write)
          && space.equals(other.space)
          && Math.min(bytes, other.bytes) > 0
          && (Long.compareUnsigned(other.from - from, bytes) < 0
              || Long.compareUnsigned(from - other.from, other.bytes) < 0);
    }
  }

  /**
   * A hash that is the same for the same name and call stack in any process. It is never {@link
   * SchedulePlan.Race#ANY}.
   */
  public static int key(@Nullable String name, List<String> site) {
    int hash = (name + " " + site).hashCode();
    return hash == SchedulePlan.Race.ANY ? 1 : hash;
  }

  /** The key of a single command, on this one's stream, that also runs all these. */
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
