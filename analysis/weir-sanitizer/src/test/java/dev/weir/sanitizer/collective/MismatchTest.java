package dev.weir.sanitizer.collective;

import static dev.weir.sanitizer.collective.ScriptedJob.allReduce;
import static dev.weir.sanitizer.collective.ScriptedJob.barrier;
import static dev.weir.sanitizer.collective.ScriptedJob.broadcast;
import static dev.weir.sanitizer.collective.ScriptedJob.floats;
import static dev.weir.sanitizer.collective.ScriptedJob.gloo;
import static dev.weir.sanitizer.collective.ScriptedJob.nccl;
import static dev.weir.sanitizer.collective.ScriptedJob.receive;
import static dev.weir.sanitizer.collective.ScriptedJob.send;
import static dev.weir.sanitizer.collective.ScriptedJob.sides;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.ScriptedJob.Op;
import dev.weir.sanitizer.collective.result.CallArguments;
import dev.weir.sanitizer.collective.result.CallArguments.EqualTensors;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang.Certainty;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.Operand;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Calls that differ between ranks, and calls that may. */
class MismatchTest {
  private static ScriptedJob afterTwoSteps(ScriptedJob job) {
    for (int step = 0; step < 2; step++) {
      job.each(rank -> rank.call(allReduce(10), broadcast(11), barrier(12)));
    }
    return job;
  }

  @Test
  void theOddRankIsNamedAndTheOthersAreGrouped() {
    var job = gloo(5).each(each -> each.call(allReduce(10).reduce(each.rank == 3 ? "max" : "sum")));

    CollectiveFinding found = job.onlyFinding();

    assertThat(found.finding().message())
        .isEqualTo(
            "the ranks differ in reduction: rank 3 calls `all_reduce(max, float32[4])` where ranks"
                + " 0-2, 4 call `all_reduce(sum, float32[4])` (collective 1 of group world)");
    assertThat(found.finding().fix())
        .isEqualTo("at train.py:10, pass the same reduction on every rank");
    assertThat(found.trace()).isEqualTo("job/rank3");
    assertThat(sides(found))
        .containsExactly("odd [3] train.py:10", "majority [0, 1, 2, 4] train.py:10");
    assertThat(job.results().lanes())
        .extracting(RankLane::ranks)
        .containsExactly(List.of(0, 1, 2, 4), List.of(3));
  }

  @Test
  void ofTwoRanksNeitherIsOddUnlessEarlierCallsShowIt() {
    var first = gloo(2).each(each -> each.call(allReduce(10).of(floats(4 + each.rank))));
    var later =
        afterTwoSteps(gloo(2)).each(each -> each.call(allReduce(10).of(floats(5 - each.rank))));

    assertThat(sides(first.onlyFinding())).allMatch(side -> side.startsWith("tied"));
    assertThat(sides(later.onlyFinding())).startsWith("odd [0] train.py:10");
  }

  @Test
  void aWrongArgumentInALoopIsNoSkippedIteration() {
    var job = afterTwoSteps(gloo(2));
    job.each(each -> each.call(each.rank == 1 ? allReduce(20).reduce("max") : allReduce(10)));
    afterTwoSteps(job.each(each -> each.call(broadcast(11), barrier(12))));

    assertThat(job.onlyFinding().finding().message()).startsWith("the ranks differ in reduction");
    assertThat(sides(job.onlyFinding())).startsWith("odd [1] train.py:20");
    assertThat(job.results().coverage().unmatched()).isZero();
  }

  @Test
  void repeatsAtTheSameLinesAreCounted() {
    var job = gloo(2);
    for (int step = 0; step < 40; step++) {
      job.each(each -> each.call(broadcast(10).peer(each.rank), barrier(11)));
    }

    assertThat(job.onlyFinding().finding().count()).isEqualTo(40);
  }

  @Test
  void aSkippedCallIsKnownFromEarlierStepsAndStopsTheJob() {
    var job = afterTwoSteps(gloo(2));
    job.rank(0).call(allReduce(10)).stall();
    job.rank(1).call(broadcast(11)).stall();

    CollectiveFinding found = job.onlyFinding();

    assertThat(found.finding().message())
        .startsWith("rank 1 skipped the `all_reduce` that rank 0 calls at train.py:10");
    assertThat(sides(found)).containsExactly("odd [1] train.py:11", "majority [0] train.py:10");
    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
    assertThat(job.hang().orElseThrow().findings()).containsExactly(found);
  }

  @Test
  void anExtraCallIsKnownFromLaterCallsAndCausesNoCascade() {
    var job = nccl(3).group("pair", 0, 1);
    job.rank(0).call(barrier(5), barrier(6).on("pair"));
    afterTwoSteps(job);
    job.rank(0).call(allReduce(13).on("pair")).stall();
    job.rank(1).call(allReduce(13).on("pair")).stall();
    job.rank(2).exit();

    assertThat(job.onlyFinding().finding().message())
        .startsWith("rank 0 calls `barrier` at train.py:5, which ranks 1, 2 do not");
    assertThat(job.results().coverage().unmatched()).isPositive();
  }

  @Test
  void aSkipThatLikeCallsHidIsTracedBackToWhereTheLinesDiverged() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10), allReduce(11), allReduce(12)).stall();
    job.rank(1).call(allReduce(11), allReduce(12), barrier(13)).stall();

    CollectiveFinding found = job.onlyFinding();

    assertThat(found.evidence().divergedAt())
        .extracting(side -> side.call().seq())
        .containsExactly(1L, 1L);
    assertThat(found.finding().fix())
        .startsWith("make rank 1 call the `all_reduce` at train.py:10 too");
  }

  @Test
  void aSuppressedSkipSaysWhatWasThenLeftUnmatched() {
    var job = afterTwoSteps(gloo(2)).suppress("kind=collective-mismatch");
    job.rank(0).call(allReduce(10)).stall();
    job.rank(1).call(broadcast(11)).stall();

    assertThat(job.onlyFinding().finding().kind()).isEqualTo(FindingKind.NOT_MODELLED);
    assertThat(job.results().suppressed()).isEqualTo(1);
    assertThat(job.hang()).isEmpty();
  }

  @Test
  void callsThatMayDifferAreNoFault() {
    var job = nccl(2);
    job.rank(0)
        .call(
            allReduce(1).of(floats(2, 3)),
            allReduce(2).reduce(null).of(new Operand(null, null)),
            new Op(Kind.ALL_GATHER, 3).out(floats(4), floats(4)),
            new Op(Kind.ALL_GATHER, 4).in(floats(3)).out(floats(3), floats(5)),
            new Op(Kind.REDUCE_SCATTER, 5).in(floats(3), floats(5)).out(floats(3)),
            new Op(Kind.GATHER, 6).peer(0).out(floats(4), floats(4)),
            new Op(Kind.SCATTER, 7).peer(0).in(floats(4), floats(4)),
            new Op(Kind.ALL_TO_ALL, 8).splits(List.of(1L, 2L), List.of(1L, 2L)),
            send(9, 1).tag(7));
    job.rank(1)
        .call(
            allReduce(21).of(floats(6)),
            allReduce(2),
            new Op(Kind.ALL_GATHER, 3).out(floats(8)),
            new Op(Kind.ALL_GATHER, 4).in(floats(5)).out(floats(3), floats(5)),
            new Op(Kind.REDUCE_SCATTER, 5).in(floats(3), floats(5)).out(floats(5)),
            new Op(Kind.GATHER, 6).peer(0).out(),
            new Op(Kind.SCATTER, 7).peer(0).in(),
            new Op(Kind.ALL_TO_ALL, 8),
            receive(9, 0).tag(8));

    CollectiveResults results = job.each(ScriptedJob.Rank::exit).results();

    assertThat(results.findings()).isEmpty();
    assertThat(results.coverage().unmatched()).isZero();
  }

  @Test
  void unevenListsMustAgreeOnEveryShare() {
    var job = nccl(2);
    job.rank(0).call(new Op(Kind.ALL_GATHER, 4).in(floats(3)).out(floats(3), floats(5)));
    job.rank(1).call(new Op(Kind.ALL_GATHER, 4).in(floats(5)).out(floats(5), floats(5)));

    assertThat(job.onlyFinding().finding().message()).startsWith("the ranks differ in size");
  }

  private static ScriptedJob exchange(int size, long excess) {
    return gloo(size)
        .each(
            each -> {
              var sends = new ArrayList<>(Collections.nCopies(size, each.rank + 1L));
              sends.set(2, sends.get(2) + (each.rank == 1 ? excess : 0));
              List<Long> receives = IntStream.range(0, size).mapToObj(from -> from + 1L).toList();
              each.call(new Op(Kind.ALL_TO_ALL, 10).splits(sends, receives));
            });
  }

  @Test
  void inAnUnevenAllToAllEachRankMustExpectWhatItIsSent() {
    assertThat(exchange(3, 0).findings()).isEmpty();
    assertThat(exchange(9, 0).findings()).isEmpty();
    assertThat(exchange(3, 5).onlyFinding().finding().message())
        .contains("rank 1 sends 7 elements to rank 2, which expects 2");
    assertThat(exchange(9, -1).onlyFinding().finding().message())
        .contains("rank 1 sends 1 element fewer than rank 2 expects");
  }

  private static Severity ofReceiveInto(ScriptedJob job, Operand tensor) {
    job.rank(0).call(send(10, 1));
    job.rank(1).call(receive(12, 0).of(tensor));
    return job.onlyFinding().finding().severity();
  }

  @Test
  void aReceiveMustFitItsSendAndOnlyGlooAllowsALargerOne() {
    assertThat(ofReceiveInto(gloo(2), floats(8))).isEqualTo(Severity.WARNING);
    assertThat(ofReceiveInto(gloo(2), floats(2))).isEqualTo(Severity.ERROR);
    assertThat(ofReceiveInto(gloo(2), new Operand("int32", List.of(4L)))).isEqualTo(Severity.ERROR);
    assertThat(ofReceiveInto(nccl(2), floats(8))).isEqualTo(Severity.ERROR);
  }

  @Test
  void aReceiveFromAnySourceIsComparedWithTheSourceThatItLearns() {
    var job = gloo(3);
    job.rank(0).call(receive(10, null)).add(new RankEvent.CollectivePeer(1, 2, Origin.NONE));
    job.rank(0).call(receive(10, null)).add(new RankEvent.CollectivePeer(2, 1, Origin.NONE));
    job.rank(1).call(send(12, 0));
    job.rank(2).call(send(13, 0).of(floats(9)));

    assertThat(sides(job.onlyFinding()))
        .containsExactly("tied [0] train.py:10", "tied [2] train.py:13");
  }

  @Test
  void aRejectedCallIsComparedWithNothing() {
    var job = gloo(2);
    job.rank(0).call(broadcast(9).peer(7)).stall().reject();

    assertThat(job.each(each -> each.call(allReduce(10)).exit()).findings()).isEmpty();
  }

  @Test
  void ranksThatListOtherMembersForOneGroupAreAMismatch() {
    var job = gloo(3);
    job.rank(0).join("1", List.of(0, 1), 1);
    job.rank(1).join("1", List.of(0, 1, 2), 1);
    job.rank(2).join("1", List.of(0, 1, 2), 1);
    job.each(each -> each.call(new Op(Kind.CREATE_GROUP, 5).of().on("1")).stall());

    assertThat(sides(job.onlyFinding())).containsExactly("odd [0]", "majority [1, 2]");
    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
  }

  @Test
  void groupsOfOneNameThatShareNoRankAreSeparate() {
    var job = gloo(4).group("tp", 0, 1).group("tp", 2, 3);

    job.each(each -> each.call(allReduce(10).on("tp").of(floats(1 + each.rank / 2))).exit());

    assertThat(job.findings()).isEmpty();
  }

  @Test
  void callsAtDifferentLinesAreNotToldToPadTheirTensors() {
    var job =
        gloo(3).each(each -> each.call(each.rank == 0 ? allReduce(9).of(floats(1)) : allReduce(7)));

    assertThat(job.onlyFinding().finding().fix())
        .startsWith(
            "look for a condition that differs between ranks before train.py:9 and train.py:7");
  }

  @Test
  void aSlowRankMayYetJoinAGroupThatReusesTheIdOfOneThatItDestroyed() {
    var job = gloo(3).group("pair", 1, 2);
    job.rank(1)
        .add(new RankEvent.GroupLeave("pair", RankEvent.GroupLeave.Kind.DESTROYED, Origin.NONE));
    job.rank(0).join("pair", List.of(0, 1), 1).call(allReduce(10).on("pair")).stall();

    assertThat(job.hang()).isEmpty();
    assertThat(job.findings()).isEmpty();
  }

  @Test
  void aSideGivesEachArgumentByItself() {
    var job = gloo(2);
    job.rank(0).call(new Op(Kind.GATHER, 6).peer(0).out(floats(4), floats(4)), send(7, 1).tag(3));
    job.rank(1).call(new Op(Kind.GATHER, 6).peer(0).out());
    List<EqualTensors> one = List.of(new EqualTensors(floats(4), 1));

    assertThat(job.results().lanes().getFirst().recent())
        .extracting(call -> call.values())
        .containsExactly(
            new CallArguments(null, 0, null, 0, one, List.of(new EqualTensors(floats(4), 2))),
            new CallArguments(null, null, 1, 3, one, one));
  }

  @Test
  void equalSizesInOtherShapesAreAWarningUnlessOneIsAPlainViewOfTheOther() {
    var transposed =
        gloo(3)
            .each(
                each -> each.call(allReduce(10).of(each.rank == 1 ? floats(3, 2) : floats(2, 3))));
    List<Operand> views = List.of(floats(2, 3), floats(1, 2, 3), floats(6, 1));
    var viewed = gloo(3).each(each -> each.call(allReduce(10).of(views.get(each.rank))));

    CollectiveFinding found = transposed.onlyFinding();
    assertThat(found.finding().severity()).isEqualTo(Severity.WARNING);
    assertThat(found.finding().message())
        .startsWith("the ranks differ in shape: rank 1 calls `all_reduce(sum, float32[3, 2])`");
    assertThat(viewed.findings()).isEmpty();
  }

  @Test
  void equalCallsForDifferentModulesAreAWarningUnlessOneIsUnknown() {
    var differing =
        gloo(3).each(each -> each.call(allReduce(10).module(each.rank == 1 ? "b" : "a")));
    var unknown =
        gloo(2).each(each -> each.call(allReduce(10).module(each.rank == 1 ? null : "a")));

    CollectiveFinding found = differing.onlyFinding();
    assertThat(found.finding().severity()).isEqualTo(Severity.WARNING);
    assertThat(found.finding().message())
        .startsWith(
            "the ranks differ in module: rank 1 calls `all_reduce(sum, float32[4], for b)`");
    assertThat(unknown.findings()).isEmpty();
  }
}
