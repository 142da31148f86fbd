package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.CollectiveComparer;
import dev.weir.sanitizer.collective.mismatch.ExchangeSplits;
import dev.weir.sanitizer.collective.mismatch.MembershipComparer;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.CallQueue;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One process group: its members, its collectives and its messages. */
public final class ProcessGroup {
  private final Roster roster;
  private final JobContext context;
  private final CollectiveSequence collectives;
  private final MessageRouter messages;

  /** The calls that create the group, which complete when every rank has joined. */
  private final List<Participant> creations = new ArrayList<>();

  private boolean isUsed;
  private int departures;

  ProcessGroup(Roster roster, JobContext context) {
    this.roster = roster;
    this.context = context;
    collectives = new CollectiveSequence(roster, context);
    messages = new MessageRouter(roster, context);
  }

  /** Its members. */
  public Roster roster() {
    return roster;
  }

  /** Its collectives. */
  public CollectiveSequence collectives() {
    return collectives;
  }

  /** Its sends and receives. */
  public MessageRouter messages() {
    return messages;
  }

  /** Its collectives, and its channels that have pending calls. */
  public List<CallSequence> sequences() {
    return Stream.concat(Stream.of(collectives), messages.channels().stream()).toList();
  }

  /** Whether any rank has entered a call on it. */
  public boolean isUsed() {
    return isUsed;
  }

  /** The disagreement on its members, if there is one and it is not suppressed. */
  public @Nullable Mismatch membershipMismatch() {
    Mismatch mismatch = MembershipComparer.compare(roster);
    return mismatch == null || context.mismatches().isSuppressed(mismatch) ? null : mismatch;
  }

  void join(Member member, long first) {
    roster.add(member);
    var _ = collectives.queue(indexOf(member), member, first - 1);
    retireCreations();
  }

  private int indexOf(Member member) {
    return roster.group().indexOf(member.rank());
  }

  private void retireCreations() {
    if (roster.isFull()) {
      creations.forEach(each -> each.process().log().retire(each.call().number()));
      creations.clear();
    }
  }

  /** The place of a member's last collective. */
  public long lastSeq(Member member) {
    return collectives.lastSeq(indexOf(member));
  }

  /** Takes a member's call, which its process has logged, with its splits if they are uneven. */
  public CallPlacement enter(Member member, LoggedCall call, @Nullable ExchangeSplits splits) {
    isUsed = true;
    if (call.kind() == Kind.CREATE_GROUP) {
      var creation = new Participant(member, call, null);
      creations.add(creation);
      retireCreations();
      return CallPlacement.outsideQueues(() -> creations.remove(creation));
    }
    context.countEntered(1);
    boolean isMessage = call.kind().isPointToPoint();
    boolean hasNoRoute =
        isMessage && call.peer() != LoggedCall.NO_PEER && roster.group().indexOf(call.peer()) < 0;
    if (member.isLost() || hasNoRoute) {
      member.process().log().retire(call.number());
      return CallPlacement.outsideQueues(() -> {});
    }
    if (isMessage) {
      return messages.add(member, call);
    }
    CallQueue queue = collectives.queue(indexOf(member), member, 0);
    if (splits == null) {
      return CallPlacement.in(collectives, queue, call.number(), () -> {});
    }
    CollectiveComparer comparer = collectives.comparer();
    comparer.addSplits(call.seq(), member.rank(), splits);
    return CallPlacement.in(
        collectives,
        queue,
        call.number(),
        () -> comparer.removeSplits(call.seq(), member.rank(), splits));
  }

  /** Notes that a call was rejected and has been taken out. */
  public void uncount(LoggedCall call) {
    context.countEntered(call.kind() == Kind.CREATE_GROUP ? 0 : -1);
  }

  /** Gives a member's receive from any source its source. */
  public void resolve(Member member, LoggedCall call, int source) {
    if (call.kind() == Kind.RECEIVE && roster.group().indexOf(source) >= 0) {
      messages.resolve(member, call, source);
    }
  }

  /** Whether one member has entered a collective that another, still running, has not. */
  public boolean awaitsRunningRank() {
    long last = collectives.lastSeq();
    return roster.members().stream().anyMatch(each -> !each.isClosed() && lastSeq(each) < last);
  }

  /** Goes on without a member that can add no more calls. */
  public void advance() {
    collectives.advance();
  }

  /** Counts a member that has left, and says whether nothing of the group is needed any more. */
  boolean isDoneAfterDeparture() {
    return ++departures == roster.group().size()
        && roster.members().stream().noneMatch(Member::isLost)
        && sequences().stream().flatMap(CallSequence::queues).allMatch(CallQueue::isEmpty);
  }

  /** Compares what is left, since no more events will come. */
  void seal() {
    roster.seal();
    sequences().forEach(CallSequence::advance);
    Mismatch mismatch = isUsed ? MembershipComparer.compare(roster) : null;
    if (mismatch != null) {
      var _ = context.mismatches().add(mismatch);
    }
  }
}
