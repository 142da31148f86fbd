package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.deadlock.WaitNode.Rule;
import dev.weir.sanitizer.collective.match.CallSequence;
import dev.weir.sanitizer.collective.match.Channel;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.match.SequenceView;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.CallLog;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * An AND-OR graph of what must happen before each stalled process can go on. Its least fixed point
 * is everything that can still happen, if every process that is not known to be blocked enters
 * whatever call is needed. What remains is stuck.
 *
 * <p>The events of different processes arrive with any delay, so the graph sees only a prefix of
 * each. That cannot make a process look stuck when it is not. Suppose that some of the stuck
 * processes do enter another call, and take the first to do so in real time. One of its threads has
 * left its wait, which needed a new call from one of those processes, and that came earlier.
 *
 * <p>Only what the roots need is built, and the calls of a slot share one node for their peers. So
 * the graph is linear in the pending calls.
 */
final class WaitGraph {
  /** Of all the processes together, this many last calls each get nodes of their own. */
  private static final int WINDOW_CALLS = 1 << 15;

  private final JobRegistry jobs;
  private final int window;
  private final Function<RankProcess, List<List<Long>>> blockedThreads;
  private final boolean needsAllPeers;
  private final WaitNodes nodes = new WaitNodes();
  private final Map<CallSequence, SequenceView> views = new HashMap<>();
  private final Map<ProcessGroup, Optional<Mismatch>> membershipMismatches = new HashMap<>();

  /**
   * Starts an empty graph.
   *
   * @param needsAllPeers whether a call needs all its peers, or only {@link NeededPeers#atLeast}
   */
  WaitGraph(
      JobRegistry jobs,
      Function<RankProcess, List<List<Long>>> blockedThreads,
      boolean needsAllPeers) {
    this.jobs = jobs;
    window = WINDOW_CALLS / Math.max(1, jobs.processCount());
    this.blockedThreads = blockedThreads;
    this.needsAllPeers = needsAllPeers;
  }

  /** Builds all that the nodes asked for so far need, and finds which nodes are possible. */
  void solve() {
    nodes.solve();
  }

  SequenceView view(CallSequence sequence) {
    return views.computeIfAbsent(sequence, SequenceView::new);
  }

  WaitNode progress(RankProcess process) {
    List<List<Long>> threads = blockedThreads.apply(process);
    return nodes.get(
        new WaitNode.Progress(process),
        threads.isEmpty() ? Rule.ALL : Rule.ANY,
        node -> threads.forEach(calls -> node.need(wakeup(process, calls))));
  }

  private WaitNode wakeup(RankProcess process, List<Long> calls) {
    return nodes.get(
        new WaitNode.Wakeup(process, calls),
        Rule.ALL,
        node -> needCompletions(node, process, calls));
  }

  private void needCompletions(WaitNode node, RankProcess process, List<Long> calls) {
    for (long call : calls) {
      if (process.log().isPending(call)) {
        node.need(completion(process, call));
      }
    }
  }

  private WaitNode start(RankProcess process, LoggedCall call) {
    return nodes.get(
        new WaitNode.Start(process, call.number()),
        Rule.ALL,
        node -> needCompletions(node, process, earlierCalls(process.log(), call)));
  }

  /**
   * The calls that must complete before one starts. Past the window, a call stands for the oldest
   * pending one that it needs in turn: that is where a stream is blocked.
   */
  private List<Long> earlierCalls(CallLog log, LoggedCall call) {
    return call.after().stream()
        .map(number -> log.lastNumber() - number < window ? number : log.oldestBefore(number))
        .toList();
  }

  WaitNode completion(RankProcess process, long number) {
    return nodes.get(
        new WaitNode.Completion(process, number),
        Rule.ALL,
        node -> addCompletionNeeds(node, process, process.log().get(number)));
  }

  private void addCompletionNeeds(WaitNode node, RankProcess process, LoggedCall call) {
    ProcessGroup group = jobs.groupOf(process, call);
    Member member = process.member(call);
    if (group == null || member == null) {
      return;
    }
    CallSequence sequence =
        call.kind().isPointToPoint()
            ? group.messages().channel(member.rank(), call)
            : group.collectives();
    Participant participant =
        sequence == null ? new Participant(member, call, null) : sequence.participant(member, call);
    WaitNode peers =
        sequence == null ? anySend(group, participant) : peers(group, sequence, participant);
    node.participant = participant;
    node.peers = peers;
    if (peers != null) {
      node.need(peers);
    }
    if (peers == null || peers.mismatch == null) {
      node.need(start(process, call));
    }
  }

  private @Nullable WaitNode peers(ProcessGroup group, CallSequence sequence, Participant own) {
    LoggedCall call = own.call();
    long seq = call.seq();
    if (call.kind() == Kind.SEND
        && group.messages().hasOpenReceive(call.peer(), call.signature().tag())) {
      return null;
    }
    if (call.kind() != Kind.CREATE_GROUP) {
      if (view(sequence).isUnpaired(seq)) {
        return sequence instanceof Channel ? unpairedPeer(group, sequence, own) : null;
      }
      Mismatch mismatch = view(sequence).mismatchAt(seq);
      if (mismatch != null) {
        return recovery(sequence, seq, mismatch);
      }
    }
    NeededPeers needed = needsAllPeers ? NeededPeers.ALL : NeededPeers.atLeast(own);
    return needed == NeededPeers.NONE
        ? null
        : nodes.get(
            new WaitNode.Arrival(sequence, seq, needed),
            Rule.ALL,
            node -> addArrivals(node, group, sequence, call, needed));
  }

  private void addArrivals(
      WaitNode node,
      ProcessGroup group,
      CallSequence sequence,
      LoggedCall call,
      NeededPeers needed) {
    Predicate<Integer> isNeeded = rank -> needed == NeededPeers.ALL || rank == call.peer();
    boolean isCreation = call.kind() == Kind.CREATE_GROUP;
    if (!isCreation) {
      for (Participant each : view(sequence).slot(call.seq())) {
        if (isNeeded.test(each.rank())) {
          node.need(each.rank(), start(each.process(), each.call()));
        }
      }
    }
    long previous = isCreation ? 0 : view(sequence).before(call.seq());
    for (int index = 0; index < sequence.ranks().size(); index++) {
      int rank = sequence.ranks().get(index);
      long last = sequence.lastSeq(index);
      boolean lacks = isCreation ? group.roster().member(rank) == null : last < call.seq();
      // A snapshot that also lacks earlier calls may just be older. It answers for the first only.
      boolean mayBeOlder = previous > last && isSnapshot(group.roster(), rank);
      WaitNode entry = lacks && !mayBeOlder && isNeeded.test(rank) ? entry(group, rank) : null;
      if (entry != null) {
        node.need(rank, entry);
      }
    }
  }

  private static boolean isSnapshot(Roster roster, int rank) {
    RankProcess process = roster.process(rank);
    return process != null && process.isSnapshot();
  }

  /** A rank's entering a call that it has not, or null if nothing is known to keep it from that. */
  private @Nullable WaitNode entry(ProcessGroup group, int rank) {
    Roster roster = group.roster();
    RankProcess process = roster.process(rank);
    if (roster.member(rank) == null) {
      Optional<Mismatch> mismatch =
          membershipMismatches.computeIfAbsent(
              group, _ -> Optional.ofNullable(group.membershipMismatch()));
      if (mismatch.isPresent()) {
        WaitNode node = nodes.get(new WaitNode.Recovery(roster, 0, null), Rule.NEVER, _ -> {});
        node.mismatch = mismatch.get();
        return node;
      }
    }
    if (process == null || roster.isUnknown(rank)) {
      return null;
    }
    boolean isGone = roster.departure(rank) != null || (process.isSnapshot() && process.hasEnded());
    if (!isGone || process.hasFailed()) {
      return progress(process);
    }
    // It cannot return. But if it is stuck itself, its departure is not the cause.
    return nodes.get(
        new WaitNode.Return(roster, rank), Rule.NEVER, node -> node.need(progress(process)));
  }

  private @Nullable WaitNode anySend(ProcessGroup group, Participant receive) {
    Roster roster = group.roster();
    if (receive.process().isPartial()
        || group.messages().hasUnreceived(receive.rank(), receive.call().signature().tag())) {
      return null;
    }
    return nodes.get(
        new WaitNode.AnySend(roster),
        Rule.ANY,
        node -> {
          for (int rank : roster.group().ranks()) {
            WaitNode entry = entry(group, rank);
            if (entry == null) {
              node.satisfyNeed();
            } else {
              node.need(rank, entry);
            }
          }
        });
  }

  /**
   * In a wrapped snapshot, messages cannot be paired by count. But a send or receive that is
   * incomplete, while its peer has no incomplete call at the other end, waits for the peer.
   */
  private @Nullable WaitNode unpairedPeer(
      ProcessGroup group, CallSequence channel, Participant own) {
    int peer = own.call().peer();
    RankProcess process = group.roster().process(peer);
    if (process == null || !process.isSnapshot()) {
      return null;
    }
    Kind otherEnd = own.call().kind() == Kind.SEND ? Kind.RECEIVE : Kind.SEND;
    boolean isAnswered =
        blockedThreads.apply(process).stream()
            .flatMap(List::stream)
            .flatMap(number -> process.log().find(number).stream())
            .anyMatch(
                call ->
                    call.kind() == otherEnd
                        && (call.peer() == own.rank() || call.peer() == LoggedCall.NO_PEER));
    WaitNode entry = isAnswered ? null : entry(group, peer);
    return entry == null
        ? null
        : nodes.get(
            new WaitNode.Arrival(channel, -peer - 1, NeededPeers.ALL),
            Rule.ALL,
            node -> node.need(peer, entry));
  }

  /** Mismatched calls count as a hang once none of their ranks can do anything more. */
  private WaitNode recovery(CallSequence sequence, long seq, Mismatch mismatch) {
    Roster roster = sequence.roster();
    WaitNode node =
        nodes.get(
            new WaitNode.Recovery(
                roster, mismatch.effect() == Mismatch.Effect.OUT_OF_STEP ? 0 : seq, sequence),
            Rule.ANY,
            added ->
                sequence.ranks().stream()
                    .map(roster::member)
                    .filter(member -> member != null && !member.isClosed())
                    .forEach(member -> added.need(progress(member.process()))));
    node.mismatch = mismatch;
    return node;
  }
}
