package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A pending call, with the member that made it and the queue that holds it, if one does. */
public record Participant(Member member, LoggedCall call, @Nullable CallQueue queue) {
  /** A call in a queue. */
  public static Participant of(CallQueue queue, LoggedCall call) {
    return new Participant(queue.member(), call, queue);
  }

  /** The caller's rank. */
  public int rank() {
    return member.rank();
  }

  /** The caller. */
  public RankProcess process() {
    return member.process();
  }

  /** This call and the member's next ones in the same sequence, up to {@code limit} in all. */
  public List<LoggedCall> andFollowing(int limit) {
    return queue == null ? List.of(call) : queue.startingAt(call.number(), limit);
  }

  /** One side for each call stack among some calls, in the order of their lowest ranks. */
  public static List<RankSide> sides(Role role, List<Participant> calls, List<Integer> waitsFor) {
    var bySite = new LinkedHashMap<List<String>, List<Participant>>();
    calls.stream()
        .sorted(Comparator.comparingInt(Participant::rank))
        .forEach(
            each -> bySite.computeIfAbsent(each.call.site(), _ -> new ArrayList<>()).add(each));
    return bySite.values().stream()
        .map(same -> same.getFirst().side(role, ranks(same), waitsFor))
        .toList();
  }

  /** The callers' ranks, in increasing order. */
  public static List<Integer> ranks(List<Participant> calls) {
    return calls.stream().map(Participant::rank).sorted().toList();
  }

  private RankSide side(Role role, List<Integer> ranks, List<Integer> waitsFor) {
    return new RankSide(
        role,
        ranks,
        process().trace(),
        call.describe(),
        waitsFor,
        process().log().before(call.number()).stream().map(LoggedCall::describe).toList(),
        andFollowing(1 + CallLog.CONTEXT).stream().skip(1).map(LoggedCall::describe).toList());
  }
}
