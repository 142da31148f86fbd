package dev.weir.sanitizer.collective;

import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import dev.weir.sanitizer.collective.result.RankState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Describes a run's ranks as they are now: each by itself, and like ones together. */
final class RankOverview {
  private static final int LANE_CALLS = 8;

  private record Rank(ProcessTracker tracker, @Nullable String world, int rank) {}

  private record Path(@Nullable String world, long calls, long hash, boolean isOdd) {}

  private final List<Rank> ranks = new ArrayList<>();

  RankOverview(List<ProcessTracker> trackers) {
    for (ProcessTracker tracker : trackers) {
      Member member = tracker.latest();
      if (member != null) {
        ranks.add(new Rank(tracker, member.group().world(), member.rank()));
      }
    }
    ranks.sort(
        Comparator.<Rank, String>comparing(each -> Objects.requireNonNullElse(each.world, ""))
            .thenComparingInt(Rank::rank)
            .thenComparing(each -> each.tracker.process().trace()));
  }

  /**
   * Each process that has joined a group, with its rank, in an order that timing does not affect.
   */
  Map<RankProcess, Integer> processes() {
    var processes = new LinkedHashMap<RankProcess, Integer>();
    ranks.forEach(each -> processes.put(each.tracker.process(), each.rank));
    return processes;
  }

  List<RankState> states(AwaitedCalls awaited) {
    var states = new ArrayList<RankState>();
    for (Rank each : ranks) {
      RankProcess process = each.tracker.process();
      List<CollectiveCall> last = recent(process, 1);
      states.add(
          new RankState(
              process.trace(),
              each.world,
              each.rank,
              process.status(),
              each.tracker.calls(),
              last.isEmpty() ? null : last.getFirst(),
              process.waits().threads(),
              awaited.of(process).map(AwaitedCalls.Awaited::absent).orElse(List.of())));
    }
    return states;
  }

  List<RankLane> lanes(List<CollectiveFinding> findings) {
    var worlds = new HashMap<String, Optional<String>>();
    ranks.forEach(
        each -> worlds.put(each.tracker.process().trace(), Optional.ofNullable(each.world)));
    var odd = new HashMap<Optional<String>, Set<Integer>>();
    findings.stream()
        .flatMap(finding -> finding.evidence().sides().stream())
        .filter(side -> side.role() == Role.ODD || side.role() == Role.ABSENT)
        .forEach(
            side ->
                odd.computeIfAbsent(worlds.get(side.trace()), _ -> new HashSet<>())
                    .addAll(side.ranks()));
    var alike = new LinkedHashMap<Path, List<Rank>>();
    for (Rank each : ranks) {
      boolean isOdd =
          odd.getOrDefault(Optional.ofNullable(each.world), Set.of()).contains(each.rank);
      var path = new Path(each.world, each.tracker.calls(), each.tracker.pathHash(), isOdd);
      alike.computeIfAbsent(path, _ -> new ArrayList<>()).add(each);
    }
    var lanes = new ArrayList<RankLane>();
    alike.forEach(
        (path, same) ->
            lanes.add(
                new RankLane(
                    path.world,
                    same.stream().map(Rank::rank).distinct().toList(),
                    path.isOdd,
                    path.calls,
                    recent(same.getFirst().tracker.process(), LANE_CALLS))));
    return lanes;
  }

  private static List<CollectiveCall> recent(RankProcess process, int count) {
    return process.log().recent(count).stream().map(LoggedCall::describe).toList();
  }
}
