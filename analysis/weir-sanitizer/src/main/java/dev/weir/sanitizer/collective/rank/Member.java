package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.trace.RankEvent.GroupJoin;
import org.jspecify.annotations.Nullable;

/** One process's membership of one group. */
public final class Member {
  private final RankProcess process;
  private final GroupInfo group;
  private final int rank;
  private final int ordinal;
  private final CollectiveCall joining;
  private final long callsBeforeJoining;
  private @Nullable CollectiveCall departure;
  private boolean isLost;

  Member(RankProcess process, GroupInfo group, GroupJoin join, long line, int ordinal) {
    this.process = process;
    this.group = group;
    this.ordinal = ordinal;
    rank = join.rank();
    joining = new CollectiveCall(line, group.label(), 0, "create_group", "", join.origin().site());
    callsBeforeJoining = process.log().lastNumber();
  }

  /** The process. */
  public RankProcess process() {
    return process;
  }

  /** The group. */
  public GroupInfo group() {
    return group;
  }

  /** The process's global rank. */
  public int rank() {
    return rank;
  }

  /** How many groups the process had joined before. */
  public int ordinal() {
    return ordinal;
  }

  /** Where it joined. */
  public CollectiveCall joining() {
    return joining;
  }

  /** The number of the process's last call before it joined. */
  public long callsBeforeJoining() {
    return callsBeforeJoining;
  }

  /** Where it left, if it has. */
  public @Nullable CollectiveCall departure() {
    return departure;
  }

  void leave(CollectiveCall call) {
    departure = departure == null ? call : departure;
  }

  /** Notes that the trace may lack any of its later calls on the group. */
  public void lose() {
    isLost = true;
  }

  /** Whether its trace has no more calls on the group. */
  public boolean isClosed() {
    return departure != null || isLost || process.hasEnded();
  }

  /** Whether it may have entered calls that its trace lacks. */
  public boolean isLost() {
    return isLost || (departure == null && process.isCut());
  }
}
