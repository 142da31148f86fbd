package dev.weir.schedule;

import dev.weir.trace.stride.ByteSet;
import dev.weir.trace.stride.OverlapSearch;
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

  /**
   * Bytes of an address space, or of a buffer whose address is not known.
   *
   * @param strided its bytes, counted from {@code from}, if it has gaps
   */
  public record Span(
      String space, long from, long bytes, boolean write, @Nullable ByteSet strided) {
    /** Past this many steps, two strided spans are taken to overlap. */
    private static final long MAX_STEPS = 4_096;

    /** A span with no gaps. */
    public Span(String space, long from, long bytes, boolean write) {
      this(space, from, bytes, write, null);
    }

    /** The same bytes of another address space. */
    public Span inSpace(String other) {
      return new Span(other, from, bytes, write, strided);
    }

    /** Whether they overlap, and one of them is written. */
    public boolean conflictsWith(Span other) {
      return (write || other.write)
          && space.equals(other.space)
          && Math.min(bytes, other.bytes) > 0
          && (reaches(other) || other.reaches(this));
    }

    /** Whether the other starts within this one, and they share a byte. */
    private boolean reaches(Span other) {
      long distance = other.from - from;
      if (Long.compareUnsigned(distance, bytes) >= 0) {
        return false;
      }
      return (strided == null && other.strided == null)
          || new OverlapSearch().search(byteSet().shift(-distance), other.byteSet(), MAX_STEPS)
              != OverlapSearch.Result.DISJOINT;
    }

    private ByteSet byteSet() {
      return strided != null ? strided : ByteSet.range(0, bytes - 1);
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
