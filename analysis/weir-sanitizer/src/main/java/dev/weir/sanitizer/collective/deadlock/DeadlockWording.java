package dev.weir.sanitizer.collective.deadlock;

import dev.weir.base.rank.RankFormat;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.mismatch.LineDivergence;
import dev.weir.sanitizer.collective.mismatch.RankFindings;
import dev.weir.sanitizer.collective.mismatch.RankPhrases;
import dev.weir.sanitizer.collective.rank.CallLog;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Words a {@code deadlock}. */
final class DeadlockWording {
  private static final int MAX_WAITS_IN_MESSAGE = 3;

  private DeadlockWording() {}

  static CollectiveFinding describe(Deadlock deadlock) {
    List<RankSide> waiting = sides(Role.WAITING, deadlock.waiting());
    List<RankSide> absent = absentSides(deadlock.absent());
    List<RankSide> behind = sides(Role.BEHIND, deadlock.behind());
    Optional<LineDivergence> divergence =
        deadlock.waiting().stream()
            .map(Deadlock.Waiters::divergence)
            .filter(Objects::nonNull)
            .findFirst();
    // The smallest side is the one that most ranks wait for.
    List<RankSide> bySize =
        waiting.stream().sorted(Comparator.comparingInt(side -> -side.ranks().size())).toList();
    RankSide most = bySize.getFirst();
    RankSide awaited = absent.isEmpty() ? bySize.getLast() : absent.getFirst();

    String message = absent.isEmpty() ? cycle(waiting) : departure(deadlock, waiting);
    if (!behind.isEmpty()) {
      message += "; " + RankPhrases.subject(ranks(behind), "wait") + " behind them";
    }
    String fix =
        absent.isEmpty() ? cycleFix(deadlock, awaited, most) : departureFix(deadlock, most);
    return RankFindings.error(
        FindingKind.DEADLOCK,
        message + divergence.map(LineDivergence::clause).orElse(""),
        awaited,
        awaited.equals(most) ? null : most,
        divergence.map(LineDivergence::fix).orElse(fix),
        new CollectiveEvidence(
            Stream.of(absent, waiting, behind).flatMap(List::stream).toList(),
            divergence.map(LineDivergence::sides).orElse(List.of())));
  }

  private static List<RankSide> sides(Role role, List<Deadlock.Waiters> waiters) {
    return waiters.stream()
        .flatMap(each -> Participant.sides(role, each.calls(), each.awaited()).stream())
        .toList();
  }

  private static List<Integer> ranks(List<RankSide> sides) {
    return sides.stream().flatMap(side -> side.ranks().stream()).distinct().sorted().toList();
  }

  private static List<RankSide> absentSides(List<Deadlock.Absentee> absent) {
    var alike = new LinkedHashMap<List<Object>, List<Deadlock.Absentee>>();
    absent.stream()
        .sorted(Comparator.comparingInt(Deadlock.Absentee::rank))
        .forEach(
            each -> {
              CollectiveCall last = lastCalls(each).getLast();
              alike
                  .computeIfAbsent(List.of(last.name(), last.site()), _ -> new ArrayList<>())
                  .add(each);
            });
    var sides = new ArrayList<RankSide>();
    for (List<Deadlock.Absentee> same : alike.values()) {
      List<CollectiveCall> calls = lastCalls(same.getFirst());
      sides.add(
          new RankSide(
              Role.ABSENT,
              same.stream().map(Deadlock.Absentee::rank).toList(),
              same.getFirst().process().trace(),
              calls.getLast(),
              List.of(),
              calls.subList(0, calls.size() - 1),
              List.of()));
    }
    return sides;
  }

  /** A rank's last few calls, and then its departure if it has one. It is never empty. */
  private static List<CollectiveCall> lastCalls(Deadlock.Absentee absentee) {
    CollectiveCall departure = absentee.departure();
    var calls = new ArrayList<CollectiveCall>();
    absentee.process().log().recent(CallLog.CONTEXT + (departure == null ? 1 : 0)).stream()
        .map(LoggedCall::describe)
        .filter(call -> departure == null || call.line() < departure.line())
        .forEach(calls::add);
    if (departure != null) {
      calls.add(departure);
    } else if (calls.isEmpty()) {
      calls.add(absentee.process().members().iterator().next().joining());
    }
    return calls;
  }

  private static String cycle(List<RankSide> waiting) {
    List<Integer> ranks = ranks(waiting);
    var waits = new StringJoiner(", and ");
    for (RankSide side : waiting.subList(0, Math.min(waiting.size(), MAX_WAITS_IN_MESSAGE))) {
      waits.add(
          "%s in %s on %s for %s"
              .formatted(
                  RankPhrases.subject(side.ranks(), "wait"),
                  RankPhrases.quote(side.call()),
                  RankPhrases.group(side.call()),
                  RankFormat.brief(side.waitsFor())));
    }
    return "%s for %s: %s%s"
        .formatted(
            RankPhrases.subject(ranks, "wait"),
            ranks.size() == 1 ? "itself" : "each other",
            waits,
            waiting.size() > MAX_WAITS_IN_MESSAGE ? ", and so on" : "");
  }

  private static String cycleFix(Deadlock deadlock, RankSide awaited, RankSide most) {
    Set<Kind> kinds =
        deadlock.waiting().stream()
            .flatMap(waiters -> waiters.calls().stream())
            .map(each -> each.call().kind())
            .collect(Collectors.toSet());
    String line = RankPhrases.where(awaited.call(), most.call());
    if (kinds.contains(Kind.CREATE_GROUP)) {
      return creationFix(deadlock);
    }
    if (kinds.stream().allMatch(Kind::isPointToPoint)) {
      return "at %s, make one end send while the other receives, with the same tag; or start the"
              .formatted(line)
          + " sends and receives together, as one batch, and then wait for them all";
    }
    return "make %s call the %s at %s before the %s at %s, or make the other ranks change their order"
        .formatted(
            RankFormat.brief(awaited.ranks()),
            counterpart(deadlock, most),
            RankPhrases.where(most.call(), awaited.call()),
            RankPhrases.quote(awaited.call()),
            line);
  }

  /** A group's id may depend on how many groups its creator already has. */
  private static String creationFix(Deadlock deadlock) {
    List<Participant> calls =
        deadlock.waiting().stream().flatMap(waiters -> waiters.calls().stream()).toList();
    List<Integer> members = calls.getFirst().member().group().ranks();
    boolean differOnlyInId =
        calls.stream()
            .allMatch(
                each ->
                    each.call().kind() == Kind.CREATE_GROUP
                        && each.member().group().ranks().equals(members));
    return differOnlyInId
        ? "the ranks gave one group of %s different ids, as happens when they have created different"
                .formatted(RankFormat.brief(members))
            + " numbers of groups before; make them all create the same groups, in the same order"
        : RankPhrases.CREATE_EVERY_GROUP;
  }

  /** What the ranks that a side waits for must call. */
  private static String counterpart(Deadlock deadlock, RankSide side) {
    boolean isMessage =
        deadlock.waiting().stream()
            .flatMap(waiters -> waiters.calls().stream())
            .anyMatch(
                each ->
                    each.rank() == side.ranks().getFirst() && each.call().kind().isPointToPoint());
    return (isMessage ? "other end of the " : "") + RankPhrases.quote(side.call());
  }

  private static String departure(Deadlock deadlock, List<RankSide> waiting) {
    List<Integer> absent = deadlock.absent().stream().map(Deadlock.Absentee::rank).toList();
    CollectiveCall departure = deadlock.absent().getFirst().departure();
    CollectiveCall call = waiting.getFirst().call();
    String ending =
        departure == null
            ? "had not entered it when the snapshot was taken"
            : (departure.name().equals(CollectiveCall.EXIT) ? "exited" : "left the group")
                + " without entering it";
    return "%s in %s (%s) for %s, which %s"
        .formatted(
            RankPhrases.subject(ranks(waiting), "wait"),
            RankPhrases.quote(call),
            RankPhrases.place(call),
            RankFormat.brief(absent),
            ending);
  }

  private static String departureFix(Deadlock deadlock, RankSide waiting) {
    Deadlock.Absentee first = deadlock.absent().getFirst();
    String absent =
        RankFormat.brief(deadlock.absent().stream().map(Deadlock.Absentee::rank).toList());
    if (deadlock.waiting().getFirst().calls().getFirst().call().kind() == Kind.CREATE_GROUP) {
      return RankPhrases.CREATE_EVERY_GROUP;
    }
    String call = counterpart(deadlock, waiting) + " at " + RankPhrases.where(waiting.call());
    return first.departure() == null
        ? "find what kept %s from the %s: it skipped the call, or was stuck or slow before it"
            .formatted(absent, call)
        : "make %s call the %s too, or let no rank call it; look for an early return, or a loop"
                .formatted(absent, call)
            + " whose length differs between ranks";
  }
}
