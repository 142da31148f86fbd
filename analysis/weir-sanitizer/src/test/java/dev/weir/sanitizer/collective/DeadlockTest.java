package dev.weir.sanitizer.collective;

import static dev.weir.sanitizer.collective.ScriptedJob.allReduce;
import static dev.weir.sanitizer.collective.ScriptedJob.barrier;
import static dev.weir.sanitizer.collective.ScriptedJob.gloo;
import static dev.weir.sanitizer.collective.ScriptedJob.nccl;
import static dev.weir.sanitizer.collective.ScriptedJob.receive;
import static dev.weir.sanitizer.collective.ScriptedJob.send;
import static dev.weir.sanitizer.collective.ScriptedJob.sides;
import static dev.weir.sanitizer.collective.ScriptedJob.thread;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.collective.ScriptedJob.Op;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang.Certainty;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.RankEvent.ThreadState;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Ranks that wait for each other, and ranks that only seem to. */
class DeadlockTest {
  private static ScriptedJob bothReceive(ThreadState... otherThreads) {
    return gloo(2).each(each -> each.call(receive(10, 1 - each.rank)).stall(otherThreads));
  }

  @Test
  void aCycleAcrossGroupsIsKeptApartFromTheRanksBehindIt() {
    var job = gloo(3).group("pair", 0, 1);
    job.rank(0).call(allReduce(10).on("pair")).stall();
    job.rank(1).call(barrier(11)).stall();
    job.rank(2).call(barrier(11)).stall();

    CollectiveFinding found = job.onlyFinding();

    assertThat(found.finding().message())
        .isEqualTo(
            "ranks 0, 1 wait for each other: rank 0 waits in `all_reduce` on group pair for rank 1,"
                + " and rank 1 waits in `barrier` on group world for rank 0; rank 2 waits behind them");
    assertThat(sides(found))
        .containsExactly(
            "waiting [0] train.py:10", "waiting [1] train.py:11", "behind [2] train.py:11");
    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
  }

  @Test
  void callsThatAllRanksEnteredInOppositeOrdersBlockAStream() {
    var job = nccl(2).group("other", 0, 1);
    job.rank(0).call(allReduce(10), allReduce(11).on("other"), barrier(12)).stall();
    job.rank(1).call(allReduce(20).on("other"), allReduce(21), barrier(12)).stall();

    assertThat(sides(job.onlyFinding()))
        .containsExactly("waiting [0] train.py:10", "waiting [1] train.py:20");
    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
  }

  @Test
  void twoSendsAreCertainOnGlooAndMayBeBufferedOnNccl() {
    var onGloo = gloo(2).each(each -> each.call(send(10, 1 - each.rank)).stall());
    var onNccl =
        nccl(2)
            .each(each -> each.call(send(10, 1 - each.rank), receive(11, 1 - each.rank)).stall());

    assertThat(onGloo.certainty()).isEqualTo(Certainty.CERTAIN);
    assertThat(onNccl.certainty()).isEqualTo(Certainty.UNLESS_BUFFERED);
    assertThat(onNccl.findings()).hasSize(1);
    onNccl.each(each -> each.add(new RankEvent.Resume(Origin.NONE)).exit());
    assertThat(onNccl.findings()).isEmpty();
  }

  @Test
  void sendsThatMayHaveBeenBufferedDoNotStopAJobThatWaitsForASlowRank() {
    var job = nccl(3);
    job.rank(0).call(send(10, 1), receive(11, 1), barrier(12)).stall();
    job.rank(1).call(send(10, 0), receive(11, 0), barrier(12)).stall();

    assertThat(job.certainty()).isEqualTo(Certainty.POSSIBLE);
  }

  @Test
  @Tag("slow")
  void aCycleIsFoundFarBehindTheCallsThatManyHostsWaitFor() {
    var job = nccl(256).group("other", IntStream.range(0, 256).toArray());
    job.each(each -> each.call(each.rank == 9 ? barrier(11).on("other") : barrier(10)));
    job.each(each -> each.call(each.rank == 9 ? barrier(10) : barrier(11).on("other")));
    for (int call = 0; call < 200; call++) {
      job.each(each -> each.call(allReduce(12)));
    }

    CollectiveFinding found =
        job.each(each -> each.stall()).hang().orElseThrow().findings().getFirst();

    assertThat(found.trace()).isEqualTo("job/rank9");
    assertThat(found.finding().call().site()).containsExactly("train.py:11");
  }

  @Test
  void aSlowRankIsNotAccusedAndTheSummarySaysWhoWaitedForIt() {
    var job = gloo(3);
    job.rank(0).call(allReduce(10)).stall();
    job.rank(1).call(allReduce(10)).stall();

    CollectiveResults results = job.results();

    assertThat(job.hang()).isEmpty();
    assertThat(results.findings()).isEmpty();
    assertThat(results.ranks().getFirst().waitsFor()).containsExactly(2);
    assertThat(results.coverage().notes())
        .containsExactly(
            "ranks 0, 1 waited in `all_reduce` at train.py:10 (collective 1 of group world) for rank 2 (killed or crashed)");
  }

  @Test
  void aLongTransferIsNoDeadlock() {
    var job = gloo(2).each(each -> each.call(allReduce(10)).stall());

    assertThat(job.hang()).isEmpty();
    assertThat(job.findings()).isEmpty();
  }

  @Test
  void anotherThreadMakesADeadlockOnlyPossibleUnlessItIsIdle() {
    var idle = new ThreadState("monitor", List.of(), List.of(), false, true);

    assertThat(bothReceive(idle).certainty()).isEqualTo(Certainty.CERTAIN);
    assertThat(bothReceive(thread("logger", false)).certainty()).isEqualTo(Certainty.POSSIBLE);
    assertThat(bothReceive(thread("logger", false)).findings()).hasSize(1);
  }

  @Test
  void listenersThatWaitWhileTheMainThreadsRunAreNoDeadlock() {
    List<ThreadState> threads = List.of(thread("MainThread", false), thread("listener", false, 1L));
    var job =
        gloo(2)
            .each(
                each ->
                    each.call(receive(10, 1 - each.rank))
                        .add(new RankEvent.Stall(threads, Origin.NONE)));

    assertThat(job.hang()).isEmpty();
    assertThat(job.findings()).isEmpty();
  }

  @Test
  void aWaitWithATimeoutIsOnlyAPossibleDeadlock() {
    var stall = new RankEvent.Stall(List.of(thread("MainThread", true, 1L)), Origin.NONE);
    var job = gloo(2).each(each -> each.call(receive(10, 1 - each.rank)).add(stall));

    assertThat(job.certainty()).isEqualTo(Certainty.POSSIBLE);
    assertThat(
            job.each(each -> each.add(new RankEvent.Resume(Origin.NONE)).fail().exit()).findings())
        .isEmpty();
  }

  @Test
  void theFailuresThatStoppingAJobCausesChangeNothing() {
    var job = bothReceive();
    List<CollectiveFinding> live = job.hang().orElseThrow().findings();

    job.rank(1).add(new RankEvent.Resume(Origin.NONE)).fail().leave(GroupLeave.Kind.ERROR);

    assertThat(job.findings()).isEqualTo(live);
  }

  @Test
  void aRankThatLeftIsAccusedOnceEvenIfNobodyStalls() {
    var job = gloo(2).group("other", 0, 1).each(each -> each.call(allReduce(10)));
    job.rank(0).call(allReduce(10), barrier(11).on("other")).fail().leave(GroupLeave.Kind.ERROR);
    job.rank(1).exit();

    CollectiveFinding found = job.onlyFinding();

    assertThat(found.finding().message())
        .isEqualTo(
            "rank 0 waits in `all_reduce` (collective 2 of group world) for rank 1, which exited without entering it");
    assertThat(found.trace()).isEqualTo("job/rank1");
  }

  @Test
  void aRankThatCrashedIsNotAccused() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10)).fail().exit();
    job.rank(1).leave(GroupLeave.Kind.ERROR);

    assertThat(job.findings()).isEmpty();
    assertThat(job.results().coverage().notes())
        .singleElement()
        .asString()
        .endsWith("for rank 1 (ended with an error)");
  }

  @Test
  void aReceiveThatNobodyWaitsForIsNoErrorButASendIs() {
    var job = gloo(2);
    job.rank(0).call(receive(10, 1), receive(11, null).tag(5));
    var lostMessage = gloo(2);
    lostMessage.rank(0).call(send(10, 1));

    assertThat(job.each(ScriptedJob.Rank::exit).findings()).isEmpty();
    assertThat(lostMessage.each(ScriptedJob.Rank::exit).findings()).hasSize(1);
  }

  @Test
  void aReceiveFromAnySourceIsStuckOnlyIfNoRankCanSend() {
    var job = gloo(3);
    job.rank(0).call(receive(10, null)).stall();
    job.rank(1).call(receive(11, 0)).stall();
    assertThat(job.hang()).isEmpty();

    job.rank(2).call(receive(11, 0)).stall();

    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
    assertThat(job.findings()).hasSize(1);
  }

  @Test
  void aGroupThatOnlySomeRanksCreateIsADeadlock() {
    var job = gloo(2);
    job.rank(0).join("1", List.of(0, 1), 1).call(new Op(Kind.CREATE_GROUP, 5).of().on("1")).stall();
    job.rank(1).call(barrier(6)).stall();

    assertThat(job.onlyFinding().finding().fix()).contains("create every group");
    assertThat(job.certainty()).isEqualTo(Certainty.CERTAIN);
  }

  @Test
  @Tag("slow")
  void aCycleThroughAThousandRanksIsOneFinding() {
    var job = gloo(1024).each(each -> each.call(receive(10, (each.rank + 1) % 1024)).stall());

    assertThat(job.onlyFinding().evidence().sides()).hasSize(1024);
    assertThat(job.onlyFinding().finding().message())
        .startsWith("ranks 0-1023 wait for each other")
        .hasSizeLessThan(300);
  }

  /** Ranks 0 and 1 both sent first, which buffering let pass, and now wait for rank 2. */
  private static ScriptedJob waitingAfterBufferedSends() {
    var job = nccl(3);
    job.rank(0).call(send(10, 1), receive(11, 1), barrier(12)).stall();
    job.rank(1).call(send(10, 0), receive(11, 0), barrier(12)).stall();
    return job;
  }

  @Test
  void aCycleThatBufferingMayHaveBrokenStopsNoJobWhileARankMayBeRunning() {
    var listening = waitingAfterBufferedSends();
    List<RankEvent.ThreadState> threads =
        List.of(thread("MainThread", false), thread("listener", false, 1L));
    listening.rank(2).call(receive(20, 0)).add(new RankEvent.Stall(threads, Origin.NONE));

    assertThat(listening.certainty()).isEqualTo(Certainty.POSSIBLE);
    assertThat(waitingAfterBufferedSends().without(2).certainty()).isEqualTo(Certainty.POSSIBLE);
  }

  @Test
  void ranksThatGiveOneGroupDifferentIdsAreToldSo() {
    var job = gloo(2);
    job.each(
        each ->
            each.join("id" + each.rank, List.of(0, 1), 1)
                .call(new ScriptedJob.Op(Kind.CREATE_GROUP, 5).of().on("id" + each.rank))
                .stall());

    assertThat(job.onlyFinding().finding().fix())
        .startsWith("the ranks gave one group of ranks 0, 1 different ids");
  }

  private static ScriptedJob listenerFailsWhile(RankEvent.ThreadState main) {
    var job = gloo(2);
    job.rank(0).exit();
    var stall = new RankEvent.Stall(List.of(main, thread("listener", false, 1L)), Origin.NONE);
    job.rank(1)
        .call(receive(10, 0).by("listener"))
        .add(stall)
        .fail()
        .add(new RankEvent.Resume(Origin.NONE))
        .exit();
    return job;
  }

  @Test
  void aReceiveThatAnotherThreadIsLeftInIsAFaultOnlyIfTheMainThreadWaitsForIt() {
    var running = listenerFailsWhile(thread("MainThread", false));
    var joining =
        listenerFailsWhile(
            new RankEvent.ThreadState("MainThread", List.of(), List.of(), false, true));

    assertThat(running.findings()).isEmpty();
    assertThat(running.results().coverage().notes())
        .anyMatch(note -> note.startsWith("rank 1 waited in `receive`"));
    assertThat(sides(joining.onlyFinding())).startsWith("absent [0]");
  }
}
