package dev.weir.sanitizer.collective.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.CollectiveMatcher;
import dev.weir.sanitizer.collective.ProcessFeed;
import dev.weir.sanitizer.collective.TraceEnding;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.simulation.RandomJob.Fault;
import dev.weir.sanitizer.collective.simulation.Simulator.RankCall;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The matcher against the simulator. {@code -Dweir.seeds} sets the number of jobs for each fault.
 */
class RandomJobsTest {
  private static final int SEEDS = Integer.getInteger("weir.seeds", 60);

  @ParameterizedTest
  @EnumSource
  void theMatcherFindsWhatTheSimulatorFinds(Fault fault) {
    forEachJob(
        fault,
        (job, random) -> {
          var simulator = new Simulator(job);
          Set<List<Integer>> ends = simulator.finalStates();
          assertThat(ends).as("the ends of the interleavings").hasSize(1);
          List<Integer> stuck = simulator.blocked(ends.iterator().next());
          List<RankCall> mismatched = simulator.mismatched(ends.iterator().next());
          var traces = new SimulatedTraces(job, random, Integer.MAX_VALUE);

          CollectiveResults live = matchLive(job, traces, stuck, mismatched, random);
          CollectiveResults stored = matchStored(job, traces, random, -1);

          assertThat(findings(stored)).containsExactlyInAnyOrderElementsOf(findings(live));
          if (!mismatched.isEmpty()) {
            assertMismatch(job, mismatched, stored);
          } else if (!stuck.isEmpty()) {
            assertDeadlock(stuck, stored);
          } else {
            assertThat(findings(stored)).isEmpty();
            assertThat(stored.coverage().unmatched()).as("calls compared with nothing").isZero();
          }
        });
  }

  @Test
  void aCorrectJobThatIsKilledOrLacksATraceHasNoError() {
    forEachJob(
        Fault.NONE,
        (job, random) -> {
          var traces = new SimulatedTraces(job, random, random.nextInt(30));
          int missing = random.nextInt(-job.ranks(), job.ranks());

          assertThat(findings(matchStored(job, traces, random, missing)))
              .noneMatch(finding -> finding.severity() == Severity.ERROR);
        });
  }

  private static void assertMismatch(
      RandomJob job, List<RankCall> mismatched, CollectiveResults results) {
    List<CollectiveFinding> mismatches = ofKind(FindingKind.COLLECTIVE_MISMATCH, results);
    assertThat(mismatches).isNotEmpty();
    for (RankSide side : sides(mismatches)) {
      for (int rank : side.ranks()) {
        assertThat(mismatched)
            .filteredOn(call -> call.rank() == rank)
            .extracting(call -> SimulatedTraces.site(call.operation()))
            .as("the mismatched lines of rank %d", rank)
            .contains(side.call().site().getFirst());
      }
      if (side.role() == RankSide.Role.ODD) {
        assertThat(side.ranks()).as("the odd ranks").containsExactly(job.culprit());
      }
    }
    if (Set.of(Fault.REDUCTION, Fault.TYPE, Fault.SIZE, Fault.ROOT, Fault.OPERATION)
        .contains(job.fault())) {
      assertThat(findings(results)).as("the findings of one wrong call").hasSize(1);
      if (mismatched.size() > 2) {
        assertThat(sides(mismatches)).anyMatch(side -> side.role() == RankSide.Role.ODD);
      }
    }
  }

  private static void assertDeadlock(List<Integer> stuck, CollectiveResults results) {
    assertThat(ofKind(FindingKind.COLLECTIVE_MISMATCH, results)).isEmpty();
    assertThat(
            sides(ofKind(FindingKind.DEADLOCK, results)).stream()
                .filter(side -> side.role() != RankSide.Role.ABSENT)
                .flatMap(side -> side.ranks().stream()))
        .as("the ranks that wait")
        .hasSameElementsAs(stuck);
  }

  /** Each rank's events arrive with any delay, and no view of them may accuse a rank that ends. */
  private static CollectiveResults matchLive(
      RandomJob job,
      SimulatedTraces traces,
      List<Integer> stuck,
      List<RankCall> mismatched,
      Random random) {
    var matcher = CollectiveMatcher.live(Suppressions.NONE, _ -> {});
    var feeds = new ArrayList<ProcessFeed>();
    var arrivals = new ArrayList<Integer>();
    for (int rank = 0; rank < job.ranks(); rank++) {
      feeds.add(matcher.open("rank" + rank));
      arrivals.addAll(Collections.nCopies(traces.of(rank).size(), rank));
    }
    Collections.shuffle(arrivals, random);
    int[] lines = new int[job.ranks()];
    for (int rank : arrivals) {
      TraceEvent event = traces.of(rank).get(lines[rank]++);
      feeds.get(rank).accept(event, lines[rank]);
      if (event instanceof TraceEvent.Exit) {
        feeds.get(rank).end(TraceEnding.WHOLE);
      }
      if (mismatched.isEmpty()) {
        matcher.hang().ifPresent(hang -> assertThat(hang.ranks()).isSubsetOf(stuck));
      }
    }
    Optional<Hang> hang = matcher.hang();
    assertThat(hang.flatMap(each -> each.certainty().grace()).isPresent())
        .as("whether the job is stopped, with %s", hang)
        .isEqualTo(!stuck.isEmpty());
    return matcher.finish();
  }

  private static CollectiveResults matchStored(
      RandomJob job, SimulatedTraces traces, Random random, int missingRank) {
    var matcher = CollectiveMatcher.stored(Suppressions.NONE);
    var ranks = new ArrayList<>(IntStream.range(0, job.ranks()).boxed().toList());
    ranks.remove(Integer.valueOf(missingRank));
    Collections.shuffle(ranks, random);
    for (int rank : ranks) {
      ProcessFeed feed = matcher.open("rank" + rank);
      long line = 0;
      for (TraceEvent event : traces.of(rank)) {
        feed.accept(event, ++line);
      }
      feed.end(traces.hasExited(rank) ? TraceEnding.WHOLE : TraceEnding.KILLED);
    }
    return matcher.finish();
  }

  private static void forEachJob(Fault fault, BiConsumer<RandomJob, Random> check) {
    for (int seed = 0; seed < SEEDS; seed++) {
      var random = new Random(new Random(seed).nextLong());
      RandomJob job = RandomJob.of(random, fault);
      try {
        check.accept(job, random);
      } catch (AssertionError | RuntimeException failure) {
        throw new AssertionError("seed " + seed + ": " + job, failure);
      }
    }
  }

  private static List<Finding> findings(CollectiveResults results) {
    return results.findings().stream().map(CollectiveFinding::finding).toList();
  }

  private static List<CollectiveFinding> ofKind(FindingKind kind, CollectiveResults results) {
    return results.findings().stream().filter(each -> each.finding().kind() == kind).toList();
  }

  private static List<RankSide> sides(List<CollectiveFinding> findings) {
    return findings.stream().flatMap(each -> each.evidence().sides().stream()).toList();
  }
}
