package dev.weir.results.flight;

import dev.weir.results.flight.FlightCall.State;
import dev.weir.results.flight.RankCalls.Channel;
import dev.weir.results.flight.RankCalls.PlacedCall;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a job's unfinished calls are stuck. Dumps are not taken at one moment, so a call
 * that one rank is in and another lacks counts only if nothing shows that the job was still moving.
 */
final class JobProgress {
  /**
   * A call that its rank has not been seen to complete.
   *
   * @param after the rank's unfinished call that it is enqueued behind, if there is one
   */
  record Unfinished(int rank, PlacedCall placed, List<Long> after) {
    State state() {
      return placed.call().state();
    }
  }

  /** What the calls of all participants in one collective or transfer have in common. */
  private record Meeting(Object place, long ordinal) {
    static Meeting of(PlacedCall call) {
      return new Meeting(Objects.requireNonNullElse(call.channel(), call.group()), call.ordinal());
    }
  }

  /** Ranks whose dumps are older than a call that another rank has completed with them. */
  final NavigableSet<Integer> earlyRanks = new TreeSet<>();

  /** Calls that every participant has entered, and that nothing keeps from running. */
  final List<Unfinished> runnable = new ArrayList<>();

  /** The other unfinished calls. */
  final List<Unfinished> blocked = new ArrayList<>();

  private final NavigableMap<Integer, RankCalls> ranks;
  private final Map<Channel, Long> sends = new HashMap<>();
  private final Map<Channel, Long> receives = new HashMap<>();
  private final Map<Channel, Long> completedReceives = new HashMap<>();
  private final Map<JobGroup, Long> enteredByAll = new HashMap<>();

  /** Judges a job whose backend runs on a device's streams, or on the host's threads. */
  JobProgress(NavigableMap<Integer, RankCalls> ranks, boolean onStreams) {
    this.ranks = ranks;
    var unfinished = new ArrayList<Unfinished>();
    ranks.values().forEach(rank -> observe(rank, onStreams, unfinished));
    completedReceives.forEach(
        (channel, count) -> {
          if (isCounted(channel) && sends.getOrDefault(channel, 0L) < count) {
            earlyRanks.add(channel.source());
          }
        });
    // A send may complete long before its receive is made, so a timeout is the better evidence.
    if (unfinished.stream().noneMatch(call -> call.state().isOverdue())) {
      ranks.values().forEach(this::compareTransferTimes);
    }
    Set<Meeting> queued = new HashSet<>();
    unfinished.stream()
        .filter(call -> !call.after.isEmpty())
        .forEach(call -> queued.add(Meeting.of(call.placed)));
    for (Unfinished call : unfinished) {
      if (!isEnteredByAll(call.placed) || queued.contains(Meeting.of(call.placed))) {
        blocked.add(call);
      } else if (!call.state().hasEnded()) {
        runnable.add(call);
      }
    }
  }

  /** The calls in which each rank is stuck. It is empty if the job may have been moving. */
  NavigableMap<Integer, List<Unfinished>> stuck() {
    boolean timedOut = blocked.stream().anyMatch(call -> call.state().isOverdue());
    boolean moving =
        !earlyRanks.isEmpty() || blocked.stream().allMatch(call -> call.state() == State.RECENT);
    var stuck = new TreeMap<Integer, List<Unfinished>>();
    // Behind a call that could run, a rank is late for a reason that the dumps do not show.
    if (runnable.isEmpty() && (timedOut || !moving)) {
      blocked.stream()
          .filter(call -> !earlyRanks.contains(call.rank))
          .forEach(call -> stuck.computeIfAbsent(call.rank, _ -> new ArrayList<>()).add(call));
    }
    return stuck;
  }

  private void observe(RankCalls rank, boolean onStreams, List<Unfinished> unfinished) {
    if (rank.groups().values().stream()
        .anyMatch(each -> each.hasOutrun(rank.rank(), rank.dump()))) {
      earlyRanks.add(rank.rank());
    }
    var lastInQueue = new HashMap<List<Object>, Unfinished>();
    rank.forEach(
        call -> {
          count(call);
          if (call.call().state() != State.COMPLETE) {
            Unfinished ahead = onStreams ? lastInQueue.get(queueOf(call)) : null;
            var next = new Unfinished(rank.rank(), call, after(ahead, call));
            lastInQueue.put(queueOf(call), next);
            unfinished.add(next);
          }
        },
        _ -> {});
  }

  /** Transfers in wrapped rings cannot be counted, so only their times show an earlier dump. */
  private void compareTransferTimes(RankCalls rank) {
    rank.dump()
        .completedTransfers
        .forEach(
            (operation, created) -> {
              Channel channel = rank.channelOf(operation);
              if (channel != null && !isCounted(channel)) {
                RankCalls peer = ranks.get(channel.otherEnd(rank.rank()));
                if (peer != null && peer.dump().history.endsBefore(created)) {
                  earlyRanks.add(peer.rank());
                }
              }
            });
  }

  /** A rank's collectives run in order, and so do its transfers with one peer. */
  private static List<Object> queueOf(PlacedCall call) {
    Integer peer = call.peer();
    return peer == null ? List.of() : List.of(call.group(), peer);
  }

  private static List<Long> after(@Nullable Unfinished ahead, PlacedCall call) {
    if (ahead == null) {
      return List.of();
    }
    boolean sameBatch = ahead.placed.call().launch() == call.call().launch();
    return sameBatch ? ahead.after : List.of(ahead.placed.number());
  }

  private void count(PlacedCall call) {
    Channel channel = call.channel();
    if (channel != null) {
      (call.kind() == Kind.SEND ? sends : receives).put(channel, call.ordinal());
      if (call.kind() == Kind.RECEIVE && call.call().state() == State.COMPLETE) {
        completedReceives.put(channel, call.ordinal());
      }
    }
  }

  private boolean isEnteredByAll(PlacedCall call) {
    Channel channel = call.channel();
    if (channel == null) {
      return call.ordinal() <= enteredByAll.computeIfAbsent(call.group(), this::lastEnteredByAll);
    }
    return isCounted(channel)
        && call.ordinal() <= sends.getOrDefault(channel, 0L)
        && call.ordinal() <= receives.getOrDefault(channel, 0L);
  }

  private long lastEnteredByAll(JobGroup group) {
    long last = Long.MAX_VALUE;
    for (int member : group.members) {
      RankCalls calls = ranks.get(member);
      last = Math.min(last, calls == null ? 0 : group.lastSeq(member, calls.dump()));
    }
    return last;
  }

  /** Whether both ends of a channel have all their calls, which is needed to pair them. */
  private boolean isCounted(Channel channel) {
    RankCalls source = ranks.get(channel.source());
    RankCalls destination = ranks.get(channel.destination());
    return source != null && destination != null && source.dump().whole && destination.dump().whole;
  }
}
