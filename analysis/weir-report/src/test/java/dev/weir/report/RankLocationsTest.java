package dev.weir.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.RankStack.Frame;
import dev.weir.results.load.RunResults;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.MatchCoverage;
import dev.weir.sanitizer.collective.result.RankState;
import dev.weir.trace.RankEvent.ThreadState;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RankLocationsTest {
  private static final List<String> TIMED_OUT = List.of("timed out");
  private static final CollectiveCall BARRIER =
      new CollectiveCall(3, "default", 7, "barrier", "", List.of("train.py:9"));

  @Test
  void likeRanksShareTheirLinesAndARankWithNoStackHasItsStall() {
    var inBarrier =
        List.of(new Frame("barrier", "c10d.py:80", true), new Frame("step", "train.py:9", false));
    var stall = new ThreadState("MainThread", List.of("train.py:9"), List.of(7L), false, false);
    List<RankState> states =
        List.of(
            state(0, RankState.Status.KILLED, List.of(), List.of(1)),
            state(1, RankState.Status.LEFT, List.of(), List.of()),
            state(2, RankState.Status.KILLED, List.of(), List.of(1)),
            state(3, RankState.Status.KILLED, List.of(stall), List.of(1)));

    assertThat(summary(TIMED_OUT, states, List.of(stack(0, inBarrier), stack(2, inBarrier))))
        .containsExactly(
            "ranks 0, 2 were in barrier at train.py:9",
            "  last collective: barrier, #7 of group default, at train.py:9",
            "  waiting for rank 1",
            "    at barrier (c10d.py:80)",
            "    at step (train.py:9)",
            "rank 1 had finished",
            "  last collective: barrier, #7 of group default, at train.py:9",
            "rank 3 was last seen waiting at train.py:9",
            "  last collective: barrier, #7 of group default, at train.py:9",
            "  waiting for rank 1",
            "    at train.py:9");
    assertThat(summary(List.of(), states, List.of())).isEmpty();
  }

  @Test
  void aRankThatFinishedAfterALongWaitIsNotSaidToBeWaiting() {
    var stall = new ThreadState("main", List.of("BlurTest.java:9"), List.of(7L), false, false);
    RankState finished = state(0, RankState.Status.LEFT, List.of(stall), List.of());

    assertThat(summary(TIMED_OUT, List.of(finished), List.of())).startsWith("rank 0 had finished");
  }

  @Test
  void amongManyGroupsTheRankThatOthersWaitForIsShown() {
    List<RankState> states =
        IntStream.range(0, 40)
            .mapToObj(
                rank ->
                    state(
                        rank,
                        RankState.Status.KILLED,
                        List.of(),
                        rank == 39 ? List.of() : List.of(rank + 1)))
            .toList();

    assertThat(summary(TIMED_OUT, states, List.of()))
        .contains("rank 39 had not finished")
        .endsWith("... and 24 more groups of ranks, which the JSON report lists");
  }

  @Test
  void theProgramsOwnLineIsNamedBeforeALibrarys() {
    var library = new Frame("sync", "/venv/site-packages/trainer.py:3", false);
    var own = new Frame("step", "train.py:9", false);
    var stacks = List.of(stack(0, List.of(library, own)), stack(1, List.of(library)));

    assertThat(summary(TIMED_OUT, List.of(), stacks))
        .contains(
            "rank 0 was in sync at train.py:9",
            "rank 1 was running sync at /venv/site-packages/trainer.py:3");
  }

  @Test
  void aDeepStackLosesItsMiddle() {
    List<Frame> deep =
        IntStream.range(0, 50).mapToObj(line -> new Frame("f", "a.py:" + line, false)).toList();

    assertThat(summary(TIMED_OUT, List.of(), List.of(stack(0, deep))))
        .startsWith("rank 0 was running f at a.py:0")
        .containsSequence("    at f (a.py:5)", "    ... 38 more frames", "    at f (a.py:44)");
  }

  @Test
  void theRanksOfSeveralRunsAreKeptApart() {
    var runs = new TreeMap<Path, CheckResults>();
    runs.put(
        Path.of("a"),
        results(
            TIMED_OUT, List.of(), List.of(stack(0, List.of(new Frame("load", "a.py:1", false))))));
    runs.put(
        Path.of("b"),
        results(
            TIMED_OUT, List.of(), List.of(stack(0, List.of(new Frame("save", "b.py:2", false))))));
    runs.put(
        Path.of("c"),
        results(
            List.of(), List.of(state(1, RankState.Status.LEFT, List.of(), List.of())), List.of()));
    CheckResults all = CheckResults.combine(List.copyOf(runs.values()));

    assertThat(RankLocations.of(new RunResults("", all, null, Map.of(), runs)))
        .filteredOn(line -> !line.strip().startsWith("at "))
        .containsExactly(
            "in a:",
            "  rank 0 was running load at a.py:1",
            "in b:",
            "  rank 0 was running save at b.py:2");
  }

  private static RankStack stack(int rank, List<Frame> frames) {
    return new RankStack(rank, 100 + rank, List.of(frames));
  }

  private static RankState state(
      int rank, RankState.Status status, List<ThreadState> threads, List<Integer> waitsFor) {
    return new RankState("rank" + rank, null, rank, status, 7, BARRIER, threads, waitsFor);
  }

  private static List<String> summary(
      List<String> failures, List<RankState> states, List<RankStack> stacks) {
    return RankLocations.of(results(failures, states, stacks));
  }

  private static CheckResults results(
      List<String> failures, List<RankState> states, List<RankStack> stacks) {
    var matched = new CollectiveSummary(new MatchCoverage(0, 0, List.of()), states, List.of());
    return new CheckResults(
        List.of(), List.of(), List.of(), failures, null, List.of(matched), stacks);
  }
}
