package dev.weir.results.flight;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.flight.JobProgress.Unfinished;
import dev.weir.results.flight.RankCalls.PlacedCall;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Feeds the dumps of one job to the matcher, as the events that their processes would have written.
 */
final class JobCheck {
  private static final String SOURCE = "flight-recorder";

  private final FlightJob job;
  private final SuppressionSet suppressions;
  private final CollectiveCheck collectives;
  private final NavigableMap<Integer, RankCalls> ranks = new TreeMap<>();
  private final JobProgress progress;
  private final NavigableMap<Integer, List<Unfinished>> stuck;
  private final Set<CoverageGap> gaps = EnumSet.noneOf(CoverageGap.class);
  private final List<String> unreadable = new ArrayList<>();

  JobCheck(FlightJob job, SuppressionSet suppressions) {
    this.job = job;
    this.suppressions = suppressions;
    collectives = new CollectiveCheck(suppressions);
    Map<Integer, Map<String, JobGroup>> groups = JobGroup.of(job);
    job.dumps.forEach(
        (rank, dump) ->
            ranks.put(rank, new RankCalls(rank, dump, groups.getOrDefault(rank, Map.of()))));
    progress = new JobProgress(ranks, !job.backend().equals("gloo"));
    stuck = progress.stuck();
  }

  CheckResults run() {
    List<CheckedTrace> traces = ranks.values().stream().map(this::feed).toList();
    CheckResults matched = collectives.addTo(new CheckResults(traces, List.of(), unreadable));
    return new JobRemarks(job, ranks.values(), progress, gaps).addTo(matched, suppressions);
  }

  private CheckedTrace feed(RankCalls rank) {
    TraceCheck check = collectives.start(rank.dump().file.toString(), _ -> {});
    Integer knownRank = job.placeholders.contains(rank.rank()) ? null : rank.rank();
    check.accept(new TraceEvent.Header(TraceEvent.VERSION, SOURCE, knownRank, null, Origin.NONE));
    rank.groups().values().forEach(group -> check.accept(join(rank, group)));
    List<Unfinished> waits = stuck.getOrDefault(rank.rank(), List.of());
    var after = new HashMap<Long, List<Long>>();
    waits.forEach(call -> after.put(call.placed().number(), call.after()));
    gaps.addAll(rank.dump().gaps);
    rank.forEach(
        call -> check.accept(enter(call, after.getOrDefault(call.number(), List.of()))), gaps::add);
    if (!waits.isEmpty()) {
      check.accept(stall(waits));
    }
    if (!stuck.isEmpty() && !canBeAccused(rank)) {
      for (String group : rank.groups().keySet()) {
        check.accept(new RankEvent.GroupLeave(group, RankEvent.GroupLeave.Kind.LOST, Origin.NONE));
      }
    }
    check.markAsSnapshot();
    CheckedTrace trace = check.result(knownRank);
    check.failure().ifPresent(unreadable::add);
    return trace;
  }

  /** Whether a dump shows where its rank was while the others were stuck. */
  private boolean canBeAccused(RankCalls rank) {
    boolean leavesOutItsCalls = rank.dump().calls.isEmpty() && !rank.dump().whole;
    return !leavesOutItsCalls && !progress.earlyRanks.contains(rank.rank());
  }

  private RankEvent join(RankCalls rank, JobGroup group) {
    return new RankEvent.GroupJoin(
        group.id,
        null,
        rank.rank(),
        group.members,
        job.backend().isEmpty() ? null : job.backend(),
        group.name,
        group.firstSeq(rank.rank(), rank.dump()),
        Origin.NONE);
  }

  private static RankEvent enter(PlacedCall placed, List<Long> after) {
    FlightOperation recorded = placed.call().operation();
    FlightOperation operation = placed.group().inferred ? recorded.forUnknownGroupSize() : recorded;
    return new RankEvent.CollectiveEnter(
        placed.number(),
        placed.group().id,
        placed.call().seq(),
        operation.kind(),
        operation.name(),
        null,
        null,
        placed.peer(),
        0,
        operation.inputs(),
        operation.outputs(),
        List.of(),
        List.of(),
        after,
        new Origin(operation.site(), null, Origin.NO_TIME));
  }

  private static RankEvent stall(List<Unfinished> waits) {
    var thread =
        new RankEvent.ThreadState(
            null,
            waits.getFirst().placed().call().operation().site(),
            waits.stream().map(call -> call.placed().number()).toList(),
            false,
            false);
    return new RankEvent.Stall(List.of(thread), Origin.NONE);
  }
}
