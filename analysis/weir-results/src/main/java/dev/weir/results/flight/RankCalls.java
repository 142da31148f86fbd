package dev.weir.results.flight;

import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A rank's dump in its job: the calls that can be compared, with their groups and peers. */
record RankCalls(int rank, FlightDump dump, Map<String, JobGroup> groups) {
  /** Where sends and receives pair up in order. The ends are global ranks. */
  record Channel(JobGroup group, int source, int destination) {
    int otherEnd(int rank) {
      return rank == source ? destination : source;
    }
  }

  /**
   * A call that can be compared.
   *
   * @param number its number among the process's calls, from 1
   * @param channel null for a collective
   * @param ordinal a collective's sequence number, or else its place in its channel, from 1
   */
  record PlacedCall(
      long number, FlightCall call, JobGroup group, @Nullable Channel channel, long ordinal) {
    Kind kind() {
      return call.operation().kind();
    }

    /** The other end of a send or a receive. */
    @Nullable Integer peer() {
      if (channel == null) {
        return null;
      }
      return kind() == Kind.SEND ? channel.destination : channel.source;
    }
  }

  /** Passes on the calls in order, and why each of the others is left out. */
  void forEach(Consumer<PlacedCall> action, Consumer<CoverageGap> onGap) {
    var sent = new HashMap<Channel, Long>();
    var received = new HashMap<Channel, Long>();
    // The matcher takes a first number above 1 to mean that earlier calls are lost.
    long number = dump.whole ? 0 : Math.max(1, dump.history.firstId());
    for (FlightCall call : dump.calls) {
      JobGroup group = groups.get(call.operation().group());
      Channel channel = channelOf(call.operation());
      if (group == null) {
        onGap.accept(CoverageGap.NOT_A_MEMBER);
      } else if (channel != null) {
        Map<Channel, Long> counts = call.operation().kind() == Kind.SEND ? sent : received;
        long ordinal = counts.merge(channel, 1L, Long::sum);
        action.accept(new PlacedCall(++number, call, group, channel, ordinal));
      } else if (call.operation().route() != null) {
        onGap.accept(CoverageGap.UNKNOWN_PEER);
      } else if (group.misnumbered) {
        onGap.accept(CoverageGap.MISNUMBERED_GROUP);
      } else {
        action.accept(new PlacedCall(++number, call, group, null, call.seq()));
      }
    }
  }

  /** The channel of a send or a receive, or null for a collective or an unknown peer. */
  @Nullable Channel channelOf(FlightOperation operation) {
    FlightOperation.Route route = operation.route();
    JobGroup group = route == null ? null : groups.get(operation.group());
    if (route == null || group == null || group.inferred || route.peer() >= group.members.size()) {
      return null;
    }
    int peer = group.members.get(route.peer());
    return operation.kind() == Kind.SEND
        ? new Channel(group, rank, peer)
        : new Channel(group, peer, rank);
  }
}
