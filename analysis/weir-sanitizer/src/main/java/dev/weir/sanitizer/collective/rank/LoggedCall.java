package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.List;

/**
 * One call of one process.
 *
 * @param number its number among the process's calls
 * @param seq its place in its group's collectives, or in its channel's sends or receives
 * @param group what people call its group
 * @param peer the root or the other end, or {@link #NO_PEER}
 */
public record LoggedCall(
    long number, long line, long seq, int peer, String group, CallDescription description) {
  /** The peer of a call that has none, or whose peer is not known. */
  public static final int NO_PEER = -1;

  /** Its arguments. */
  public Signature signature() {
    return description.signature();
  }

  /** Its operation. */
  public Kind kind() {
    return signature().kind();
  }

  /** Its call stack, innermost frame first. */
  public List<String> site() {
    return description.site();
  }

  /** The numbers of the calls that must complete before it can start. */
  public List<Long> after() {
    return description.afterDistances().stream().map(distance -> number - distance).toList();
  }

  /** The call as reports show it. */
  public CollectiveCall describe() {
    return new CollectiveCall(
        line,
        group,
        kind().isPointToPoint() ? 0 : seq,
        signature().name(),
        signature().arguments(peer),
        signature().values(peer),
        site());
  }
}
