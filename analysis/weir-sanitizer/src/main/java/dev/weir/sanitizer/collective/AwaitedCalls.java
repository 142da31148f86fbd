package dev.weir.sanitizer.collective;

import dev.weir.sanitizer.collective.match.Channel;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.ProcessWaits;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Says which ranks have not entered the calls that a process waits for. */
final class AwaitedCalls {
  /**
   * A call that a process waits for.
   *
   * @param rank its rank in that call's job, which need not be the job that it joined last
   * @param absent the ranks that are not known to have entered it
   */
  record Awaited(LoggedCall call, int rank, Roster roster, List<Integer> absent) {}

  private record Slot(ProcessGroup group, long seq) {}

  private final JobRegistry jobs;
  private final Map<Slot, List<Integer>> absentBySlot = new HashMap<>();

  /** Reads the jobs as they are now. It is valid until the next event. */
  AwaitedCalls(JobRegistry jobs) {
    this.jobs = jobs;
  }

  /** The first call of its last stall or its failures that lacks a rank, or else the first. */
  Optional<Awaited> of(RankProcess process) {
    ProcessWaits waits = process.waits();
    Stream<Long> stalled =
        waits.isStalled() || !process.hasEndedNormally()
            ? waits.threads().stream().flatMap(thread -> thread.waits().stream())
            : Stream.empty();
    Awaited first = null;
    for (long number : Stream.concat(stalled, waits.failedCalls().stream()).sorted().toList()) {
      LoggedCall call = process.log().find(number).orElse(null);
      ProcessGroup group = call == null ? null : jobs.groupOf(process, call);
      if (call != null && group != null) {
        int rank = Objects.requireNonNull(process.member(call)).rank();
        var awaited = new Awaited(call, rank, group.roster(), absent(process, call, group));
        if (!awaited.absent.isEmpty()) {
          return Optional.of(awaited);
        }
        first = first == null ? awaited : first;
      }
    }
    return Optional.ofNullable(first);
  }

  private List<Integer> absent(RankProcess process, LoggedCall call, ProcessGroup group) {
    if (!call.kind().isPointToPoint()) {
      return absentBySlot.computeIfAbsent(new Slot(group, call.seq()), AwaitedCalls::absent);
    }
    int rank = Objects.requireNonNull(process.member(call)).rank();
    List<Integer> ranks = group.roster().group().ranks();
    boolean isPending = process.log().isPending(call.number());
    if (call.peer() == LoggedCall.NO_PEER) {
      return isPending ? ranks.stream().filter(other -> other != rank).toList() : List.of();
    }
    if (group.roster().group().indexOf(call.peer()) < 0) {
      return List.of();
    }
    Channel channel = isPending ? group.messages().channel(rank, call) : null;
    int otherEnd = call.kind() == Kind.SEND ? Channel.RECEIVER : Channel.SENDER;
    boolean isAbsent =
        channel == null
            ? group.roster().isUnknown(call.peer())
            : !channel.isUnpaired(call.seq()) && channel.lastSeq(otherEnd) < call.seq();
    return isAbsent ? List.of(call.peer()) : List.of();
  }

  private static List<Integer> absent(Slot slot) {
    Roster roster = slot.group.roster();
    return List.copyOf(
        roster.group().ranks().stream()
            .filter(
                rank -> {
                  Member member = roster.member(rank);
                  return member == null || slot.group.lastSeq(member) < slot.seq;
                })
            .sorted()
            .toList());
  }
}
