package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.rank.CallQueue;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Puts a group's sends and receives in their channels. A receive from any source joins a channel
 * when it learns its source.
 */
public final class MessageRouter {
  /** A producer may never give the source, so only this many such receives are kept. */
  private static final int MAX_OPEN_RECEIVES = 2048;

  private record Inbox(int destination, long tag) {}

  private record Route(int source, Inbox inbox) {}

  /** An inbox's receives from any source that have none yet, oldest first. */
  private static final class OpenReceives {
    final SequencedSet<Long> calls = new LinkedHashSet<>();

    /** Those up to this number may have been overtaken by a later receive. */
    long overtakenUpTo;
  }

  private final Roster roster;
  private final JobContext context;
  private final Map<Route, Channel> channels = new HashMap<>();
  private final Map<Inbox, OpenReceives> open = new HashMap<>();

  MessageRouter(Roster roster, JobContext context) {
    this.roster = roster;
    this.context = context;
  }

  private static Route route(int rank, LoggedCall call) {
    long tag = call.signature().tag();
    return call.kind() == Kind.SEND
        ? new Route(rank, new Inbox(call.peer(), tag))
        : new Route(call.peer(), new Inbox(rank, tag));
  }

  /** The channel of a pending call, unless it is a receive that has no source yet. */
  public @Nullable Channel channel(int rank, LoggedCall call) {
    return channels.get(route(rank, call));
  }

  /** The channels that have pending calls. */
  public Collection<Channel> channels() {
    return List.copyOf(channels.values());
  }

  /** Whether a rank has a receive from any source that could take a message with this tag. */
  public boolean hasOpenReceive(int rank, long tag) {
    return open.containsKey(new Inbox(rank, tag));
  }

  /** Whether a message with this tag has been sent to a rank, and paired with no receive. */
  public boolean hasUnreceived(int rank, long tag) {
    var inbox = new Inbox(rank, tag);
    return roster.group().ranks().stream()
        .map(source -> channels.get(new Route(source, inbox)))
        .anyMatch(each -> each != null && each.lastSeq() > each.lastSeq(Channel.RECEIVER));
  }

  /** Takes a logged call. */
  CallPlacement add(Member member, LoggedCall call) {
    Route route = route(member.rank(), call);
    OpenReceives earlier = call.kind() == Kind.SEND ? null : open.get(route.inbox);
    if (call.peer() == LoggedCall.NO_PEER) {
      SequencedSet<Long> calls = open.computeIfAbsent(route.inbox, _ -> new OpenReceives()).calls;
      calls.add(call.number());
      if (calls.size() > MAX_OPEN_RECEIVES) {
        member.process().log().retire(calls.removeFirst());
      }
      return CallPlacement.outsideQueues(() -> close(route.inbox, call.number()));
    }
    if (earlier != null) {
      earlier.overtakenUpTo = call.number();
    }
    return place(member, call, earlier != null);
  }

  /** Gives a receive from any source its source. */
  void resolve(Member member, LoggedCall call, int source) {
    var inbox = new Inbox(member.rank(), call.signature().tag());
    OpenReceives receives = open.get(inbox);
    if (receives == null || !receives.calls.contains(call.number())) {
      return;
    }
    if (receives.calls.getFirst() < call.number()) {
      receives.overtakenUpTo = Math.max(receives.overtakenUpTo, call.number());
    }
    close(inbox, call.number());
    var resolved =
        new LoggedCall(call.number(), call.line(), 0, source, call.group(), call.description());
    place(member, resolved, call.number() <= receives.overtakenUpTo).confirm();
  }

  private void close(Inbox inbox, long call) {
    OpenReceives receives = open.get(inbox);
    if (receives != null && receives.calls.remove(call) && receives.calls.isEmpty()) {
      open.remove(inbox);
    }
  }

  private CallPlacement place(Member member, LoggedCall call, boolean isUnordered) {
    Channel channel = channels.computeIfAbsent(route(member.rank(), call), this::newChannel);
    CallQueue queue =
        channel.queue(call.kind() == Kind.SEND ? Channel.SENDER : Channel.RECEIVER, member, 0);
    if (isUnordered) {
      channel.markUnordered(call.number());
    }
    member.process().log().place(call.number(), call.peer(), queue.lastSeq() + 1);
    return CallPlacement.in(channel, queue, call.number(), () -> {});
  }

  private Channel newChannel(Route route) {
    return new Channel(
        roster,
        route.source,
        route.inbox.destination,
        context,
        idle -> channels.remove(route, idle));
  }
}
