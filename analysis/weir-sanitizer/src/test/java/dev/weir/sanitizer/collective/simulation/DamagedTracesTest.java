package dev.weir.sanitizer.collective.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.CollectiveMatcher;
import dev.weir.sanitizer.collective.ProcessFeed;
import dev.weir.sanitizer.collective.TraceEnding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.simulation.RandomJob.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Traces that no correct hook writes. {@code -Dweir.seeds} sets the number of jobs. */
class DamagedTracesTest {
  private static final int SEEDS = Integer.getInteger("weir.seeds", 20);
  private static final int VERSIONS_OF_A_JOB = 10;

  @Test
  void theMatcherEndsAndNeverLeavesCallsUnmatchedInSilence() {
    for (int seed = 0; seed < SEEDS; seed++) {
      var random = new Random(new Random(seed).nextLong());
      RandomJob job = RandomJob.of(random, oneOf(Fault.values(), random));
      var traces = new SimulatedTraces(job, random, Integer.MAX_VALUE);
      try {
        for (int version = 0; version < VERSIONS_OF_A_JOB; version++) {
          CollectiveResults results = matchDamaged(job, traces, random);
          boolean isSilent = results.findings().isEmpty() && results.coverage().notes().isEmpty();
          assertThat(results.coverage().unmatched())
              .isBetween(0L, isSilent ? 0 : results.coverage().calls());
        }
      } catch (AssertionError | RuntimeException failure) {
        throw new AssertionError("seed " + seed + ": " + job, failure);
      }
    }
  }

  private static CollectiveResults matchDamaged(
      RandomJob job, SimulatedTraces traces, Random random) {
    var matcher = CollectiveMatcher.live(Suppressions.NONE, _ -> {});
    var damaged = new ArrayList<List<TraceEvent>>();
    var feeds = new ArrayList<ProcessFeed>();
    var arrivals = new ArrayList<Integer>();
    for (int rank = 0; rank < job.ranks(); rank++) {
      var events = new ArrayList<>(traces.of(rank));
      for (int changes = random.nextInt(3); changes > 0; changes--) {
        damage(events, job.ranks(), random);
      }
      damaged.add(events);
      feeds.add(matcher.open("rank" + rank));
      arrivals.addAll(Collections.nCopies(events.size(), rank));
    }
    Collections.shuffle(arrivals, random);
    int[] lines = new int[job.ranks()];
    for (int rank : arrivals) {
      feeds.get(rank).accept(damaged.get(rank).get(lines[rank]++), lines[rank]);
      if (lines[rank] == damaged.get(rank).size()) {
        feeds.get(rank).end(oneOf(TraceEnding.values(), random));
      }
      var _ = matcher.hang();
    }
    return matcher.finish();
  }

  private static void damage(List<TraceEvent> events, int ranks, Random random) {
    int at = random.nextInt(events.size());
    int other = random.nextInt(events.size());
    long call = events.get(at) instanceof CollectiveEnter enter ? enter.call() : other;
    switch (random.nextInt(8)) {
      case 0 -> events.remove(at);
      case 1 -> events.add(other, events.get(at));
      case 2 -> Collections.swap(events, at, other);
      case 3 ->
          events.add(
              at + 1,
              new RankEvent.CollectiveFail(call, "failed", random.nextBoolean(), Origin.NONE));
      case 4 ->
          events.add(
              at + 1, new RankEvent.CollectivePeer(call, random.nextInt(ranks), Origin.NONE));
      case 5 ->
          events.add(
              at,
              new GroupLeave(
                  "g" + random.nextInt(2), oneOf(GroupLeave.Kind.values(), random), Origin.NONE));
      default -> {
        if (events.get(at) instanceof CollectiveEnter enter) {
          events.set(at, changed(enter, ranks, random));
        }
      }
    }
  }

  private static CollectiveEnter changed(CollectiveEnter call, int ranks, Random random) {
    CollectiveEnter.Kind kind = oneOf(CollectiveEnter.Kind.values(), random);
    boolean hasPeer = kind == CollectiveEnter.Kind.SEND || random.nextBoolean();
    List<Long> splits = random.longs(random.nextInt(ranks + 1), 0, 3).boxed().toList();
    return new CollectiveEnter(
        call.call(),
        call.group(),
        Math.max(1, call.seq() + random.nextInt(-1, 2)),
        kind,
        call.name(),
        call.module(),
        call.reduce(),
        hasPeer ? random.nextInt(ranks + 1) : null,
        random.nextInt(2),
        call.inputs(),
        call.outputs(),
        splits,
        splits,
        List.of(random.nextLong(call.call() + 2)),
        call.origin());
  }

  private static <T> T oneOf(T[] values, Random random) {
    return values[random.nextInt(values.length)];
  }
}
