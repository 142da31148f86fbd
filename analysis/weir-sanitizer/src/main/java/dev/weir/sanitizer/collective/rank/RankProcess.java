package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.RankState.Status;
import dev.weir.trace.RankEvent.GroupJoin;
import dev.weir.trace.RankEvent.GroupLeave;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One traced process: its groups, its calls, what it waits for, and how it ended. */
public final class RankProcess {

  private final String trace;
  private final CallLog log = new CallLog();
  private final ProcessWaits waits = new ProcessWaits();
  private final Map<Integer, Member> members = new LinkedHashMap<>();
  private int joined;
  private int openGroups;
  private @Nullable CollectiveCall exit;
  private boolean hasRaised;
  private boolean isPartial;
  private boolean isSnapshot;
  private Status ending = Status.RUNNING;

  /** Starts a process whose trace findings call {@code trace}. */
  public RankProcess(String trace) {
    this.trace = trace;
  }

  /** The name of its trace. */
  public String trace() {
    return trace;
  }

  /** Its calls. */
  public CallLog log() {
    return log;
  }

  /** Its stalls and failed calls. */
  public ProcessWaits waits() {
    return waits;
  }

  /** Makes it a member of a group. */
  public Member join(GroupInfo group, GroupJoin event, long line) {
    var member = new Member(this, group, event, line, joined++);
    members.put(member.ordinal(), member);
    openGroups++;
    isPartial |= event.first() > 1;
    return member;
  }

  /** Takes it out of a group. */
  public void leave(Member member, GroupLeave event, long line) {
    boolean exits = event.kind() != GroupLeave.Kind.DESTROYED;
    var call =
        new CollectiveCall(
            line,
            member.group().label(),
            0,
            exits ? CollectiveCall.EXIT : CollectiveCall.DESTROY_GROUP,
            "",
            event.origin().site());
    openGroups -= member.departure() == null ? 1 : 0;
    member.leave(call);
    hasRaised |= event.kind() == GroupLeave.Kind.ERROR;
    exit = exits || openGroups == 0 ? call : exit;
  }

  /** Drops a group that all its members have left. */
  public void forget(Member member) {
    members.remove(member.ordinal());
  }

  /** The membership under which a call was made, unless it has been forgotten. */
  public @Nullable Member member(LoggedCall call) {
    return members.get(call.description().membership());
  }

  /** Its memberships. */
  public Collection<Member> members() {
    return members.values();
  }

  /** Where it left the last of its groups, if it has ended and so joins no other. */
  public @Nullable CollectiveCall exit() {
    return hasEnded() && !isCut() && openGroups == 0 ? exit : null;
  }

  /** Whether it ended with an error, or one of its last calls failed. It is then not accused. */
  public boolean hasFailed() {
    return hasRaised || !waits.failedCalls().isEmpty();
  }

  /** Whether it ran to its end, with no uncaught exception. */
  public boolean hasEndedNormally() {
    return ending == Status.ENDED && !hasRaised;
  }

  /** Notes that its trace starts after its first call. */
  public void markPartial() {
    isPartial = true;
  }

  /** Whether its trace starts after its first call. */
  public boolean isPartial() {
    return isPartial;
  }

  /** Notes that its trace is a snapshot. */
  public void markSnapshot() {
    isSnapshot = true;
  }

  /** Whether its trace is a snapshot. */
  public boolean isSnapshot() {
    return isSnapshot;
  }

  /** Ends its trace. */
  public void end(Status how) {
    ending = how;
    isSnapshot |= how == Status.SNAPSHOT;
  }

  /** Whether its trace has ended. */
  public boolean hasEnded() {
    return ending != Status.RUNNING;
  }

  /** Whether the rest of its trace is lost. */
  public boolean isCut() {
    return ending == Status.CUT;
  }

  /** What has become of it. */
  public Status status() {
    if (hasRaised) {
      return Status.FAILED;
    }
    return openGroups == 0 ? Status.LEFT : ending;
  }
}
