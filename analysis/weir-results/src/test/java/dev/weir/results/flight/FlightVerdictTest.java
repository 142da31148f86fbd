package dev.weir.results.flight;

import static dev.weir.results.flight.SampleDump.gloo;
import static dev.weir.results.flight.SampleDump.nccl;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which dumps show a fault, and whose it is. */
class FlightVerdictTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @TempDir Path folder;

  @Test
  void aHealthyJobIsCleanAndIsToldWhatWasNotCompared() throws IOException {
    CheckedDumps checked = check(nccl(0, 2).allReduces(3), nccl(1, 2).allReduces(3));

    assertThat(checked.complaints()).isEmpty();
    assertThat(checked.notes()).contains("does not record a call's reduction or root");
  }

  @Test
  void aRankThatNeverEnteredTheCallThatOthersAreInIsNamed() throws IOException {
    assertThat(
            check(
                    nccl(0, 3).allReduces(4).pending(),
                    nccl(1, 3).allReduces(3),
                    nccl(2, 3).allReduces(4).pending())
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void soIsOneThatNeverMadeAnyCall() throws IOException {
    assertThat(check(nccl(0, 2).allReduces(1).pending(), nccl(1, 2)).errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void anotherSizeTypeOrOperationIsAMismatch() throws IOException {
    for (SampleDump odd :
        List.of(
            nccl(2, 3).allReduces(1).call("all_reduce", 8),
            nccl(2, 3).allReduces(1).call("broadcast", 4),
            nccl(2, 3)
                .allReduces(2)
                .with("input_dtypes", List.of("Half"))
                .with("output_dtypes", List.of("Half")))) {
      assertThat(
              check(
                      nccl(0, 3).allReduces(2).pending(),
                      nccl(1, 3).allReduces(2).pending(),
                      odd.pending())
                  .errors())
          .containsExactly("collective-mismatch [2]");
    }
  }

  @Test
  void dumpsThatWereTakenAtDifferentMomentsAreClean() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 3).allReduces(5), nccl(1, 3).allReduces(7), nccl(2, 3).allReduces(8).pending());

    assertThat(checked.complaints()).isEmpty();
    assertThat(checked.notes()).contains("went on past the last call of rank 0");
    assertThat(
            check(gloo(0).allReduces(5), gloo(1).allReduces(6), gloo(2).allReduces(7)).complaints())
        .isEmpty();
  }

  @Test
  void aRankBehindACallThatAllHaveEnteredIsNotAccused() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 2).allReduces(3).pending().allReduces(1).pending(),
            nccl(1, 2).allReduces(3).pending());

    assertThat(checked.complaints()).isEmpty();
    assertThat(checked.notes()).contains("ranks 0, 1 had not completed all_reduce #3");
  }

  @Test
  void aCallThatAllEnteredAndThatTimedOutIsAWarning() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 2).allReduces(3).pending().after(SampleDump.TIMEOUT),
            nccl(1, 2).allReduces(3).pending().after(SampleDump.TIMEOUT));

    assertThat(checked.errors()).isEmpty();
    assertThat(checked.results().warnings()).singleElement().asString().contains("in time");
  }

  @Test
  void aWaitNoLongerThanTheJobsUsualPausesIsNotAHang() throws IOException {
    assertThat(check(nccl(0, 2).allReduces(201).pending(), nccl(1, 2).allReduces(200)).complaints())
        .isEmpty();
    assertThat(
            check(nccl(0, 2).allReduces(201).pending().after(MINUTE), nccl(1, 2).allReduces(200))
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void glooCallsThatTimedOutLookCompleteButStillNameTheAbsentRank() throws IOException {
    SampleDump carriedOn = gloo(0).allReduces(4).after(SampleDump.TIMEOUT).call("barrier", 0);

    assertThat(check(carriedOn, gloo(1).allReduces(3)).errors()).containsExactly("deadlock [1]");
    assertThat(check(gloo(0).allReduces(4), gloo(1).allReduces(3)).notes())
        .contains("gloo does not record whether a call failed");
  }

  @Test
  void everyRankThatWaitsAloneInAGroupIsNamed() throws IOException {
    CheckedDumps checked =
        check(
            gloo(0).allReduces(1).in("1").allReduces(1).pending(),
            gloo(1).allReduces(1).in("2").allReduces(1).pending());

    assertThat(checked.complaints())
        .singleElement()
        .asString()
        .contains("rank 0 had not completed", "rank 1 had not completed", "whose dump is missing");
  }

  @Test
  void anEarlierDumpIsNotAccusedBesideTheCulprit() throws IOException {
    assertThat(
            check(
                    nccl(0, 3).allReduces(9).pending().after(SampleDump.TIMEOUT),
                    nccl(1, 3).allReduces(8),
                    nccl(2, 3).allReduces(2))
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void ringsThatWrappedAtDifferentPlacesAreAligned() throws IOException {
    assertThat(
            check(
                    nccl(0, 2).allReduces(40).call("broadcast", 2).allReduces(9).keeping(20),
                    nccl(1, 2).allReduces(40).call("broadcast", 2).allReduces(9).keeping(5))
                .complaints())
        .isEmpty();
    assertThat(
            check(
                    nccl(0, 2).allReduces(51).pending().keeping(8),
                    nccl(1, 2).allReduces(50).keeping(8))
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void aRankWhoseRingHasOnlyAnotherGroupsCallsIsStillNamed() throws IOException {
    assertThat(
            check(
                    nccl(0, 2).allReduces(6).pending(),
                    nccl(1, 2).allReduces(5).listing("1", 1).in("1").allReduces(9).keeping(4))
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void aRankWithNoDumpOrWithNoEntriesIsNeverAccusedAndNeverClean() throws IOException {
    CheckedDumps missing =
        check(nccl(0, 3).allReduces(2).pending(), nccl(1, 3).allReduces(2).pending());
    CheckedDumps emptied =
        check(
            nccl(0, 3).allReduces(2).pending().keeping(1),
            nccl(1, 3).allReduces(2).pending().keeping(1),
            nccl(2, 3).allReduces(2).keeping(0));

    for (CheckedDumps checked : List.of(missing, emptied)) {
      assertThat(checked.errors()).isEmpty();
      assertThat(checked.results().count(Severity.WARNING)).isPositive();
    }
  }

  @Test
  void aSkipInASubgroupIsOneErrorThoughEveryRankThenWaits() throws IOException {
    var ranks = new SampleDump[4];
    var glooRanks = new SampleDump[4];
    for (int rank = 0; rank < 4; rank++) {
      String pair = "" + (1 + rank % 2);
      ranks[rank] = nccl(rank, 4).listing(pair, rank % 2, rank % 2 + 2).in(pair).allReduces(2);
      glooRanks[rank] = gloo(rank).in(pair).allReduces(2);
      for (SampleDump dump : List.of(ranks[rank], glooRanks[rank])) {
        if (rank == 0) {
          dump.allReduces(1).pending();
        } else {
          dump.in("0").call("barrier", 0).pending();
        }
      }
    }

    for (SampleDump[] dumps : List.of(ranks, glooRanks)) {
      CheckedDumps checked = check(dumps);
      assertThat(checked.errors()).singleElement().asString().startsWith("deadlock");
      assertThat(checked.findings().getFirst().message()).contains("rank 0", "rank 2");
    }
  }

  @Test
  void twoGroupsInOppositeOrdersAreADeadlockThoughAllCallsWereEnqueued() throws IOException {
    SampleDump first = nccl(0, 2).listing("1", 0, 1).allReduces(1).pending().in("1");
    SampleDump second = nccl(1, 2).listing("1", 0, 1).in("1").allReduces(1).pending().in("0");

    assertThat(check(first.allReduces(1).pending(), second.allReduces(1).pending()).errors())
        .singleElement()
        .asString()
        .startsWith("deadlock");
  }

  @Test
  void sendsAndReceivesPairByTheirIndicesInTheGroup() throws IOException {
    SampleDump idle = nccl(0, 3).allReduces(1);
    SampleDump sender =
        nccl(1, 3).allReduces(1).listing("1", 1, 2).in("1").transfer("send 0->1", 4);
    SampleDump receiver =
        nccl(2, 3).allReduces(1).listing("1", 1, 2).in("1").transfer("recv 1<-0", 4);

    assertThat(check(idle, sender, receiver).complaints()).isEmpty();
    assertThat(check(idle, sender, receiver.transfer("recv 1<-0", 4).pending()).errors())
        .containsExactly("deadlock [1]");
    assertThat(check(idle, sender.transfer("send 0->1", 6).pending(), receiver).errors())
        .singleElement()
        .asString()
        .startsWith("collective-mismatch");
  }

  @Test
  void inWrappedRingsAnUnansweredReceiveCountsUnlessItsPeerWentOn() throws IOException {
    SampleDump sender = nccl(0, 2);
    SampleDump receiver = nccl(1, 2);
    for (int step = 0; step < 6; step++) {
      sender.transfer("send 0->1", 4);
      receiver.transfer("recv 1<-0", 4);
    }
    receiver.transfer("recv 1<-0", 4).pending().keeping(3);

    assertThat(check(sender.keeping(3), receiver).errors()).containsExactly("deadlock [0]");
    assertThat(
            check(sender.transfer("send 0->1", 4).transfer("send 0->1", 4), receiver).complaints())
        .isEmpty();
  }

  @Test
  void aRankThatWaitedOutGloosTimeoutAfterItsLastCallIsStillNamed() throws IOException {
    assertThat(
            check(
                    gloo(0).allReduces(5).after(SampleDump.TIMEOUT),
                    gloo(1).allReduces(3).after(SampleDump.TIMEOUT))
                .errors())
        .containsExactly("deadlock [1]");
  }

  @Test
  void aBatchOfTransfersOnSomeRanksDoesNotShiftTheCollectives() throws IOException {
    for (boolean takesSeq : List.of(false, true)) {
      assertThat(
              check(
                      nccl(0, 3).allReduces(1).batch(takesSeq, "send 0->1").call("broadcast", 2),
                      nccl(1, 3).allReduces(1).batch(takesSeq, "recv 1<-0").call("broadcast", 2),
                      nccl(2, 3).allReduces(1).call("broadcast", 2))
                  .complaints())
          .isEmpty();
    }
  }

  @Test
  void numbersThatAWrappedRingCannotCorrectAreNotCompared() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 2).allReduces(9).batch(true, "send 0->0").call("broadcast", 2).keeping(5),
            nccl(1, 2).allReduces(9).call("broadcast", 2).allReduces(1).keeping(5));

    assertThat(checked.errors()).isEmpty();
    assertThat(checked.results().warnings()).singleElement().asString().contains("number them");
  }

  @Test
  void anUnevenAllGatherIsOneCallEvenIfTheRingCutsIt() throws IOException {
    assertThat(
            check(
                    nccl(0, 2).allReduces(1).unevenAllGather(1, 2).allReduces(1),
                    nccl(1, 2).allReduces(1).unevenAllGather(1, 2).allReduces(1).keeping(3))
                .complaints())
        .isEmpty();
    assertThat(check(nccl(0, 2).unevenAllGather(1, 2), nccl(1, 2).unevenAllGather(1, 3)).errors())
        .hasSize(1);
  }

  @Test
  void onlyTheLatestGroupOfANameIsCompared() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 2).allReduces(3).recreateGroup().call("broadcast", 2),
            nccl(1, 2).allReduces(3).recreateGroup().call("broadcast", 2).keeping(1));

    assertThat(checked.errors()).isEmpty();
    assertThat(checked.results().warnings()).singleElement().asString().contains("created again");
  }

  @Test
  void entriesWithNoTitleAsTorchNpuWritesThemStillShowAnAbsentRank() throws IOException {
    CheckedDumps checked =
        check(
            nccl(0, 2)
                .allReduces(1)
                .with("profiling_name", "")
                .allReduces(1)
                .with("profiling_name", "")
                .pending(),
            nccl(1, 2).allReduces(1).with("profiling_name", ""));

    assertThat(checked.errors()).containsExactly("deadlock [1]");
    assertThat(checked.results().warnings()).singleElement().asString().contains("do not name");
  }

  @Test
  void randomHealthyJobsHaveNoErrorWhereverTheirDumpsStartAndEnd() throws IOException {
    for (int seed = 0; seed < 60; seed++) {
      var dumps = new SampleDump[4];
      var cuts = new SplittableRandom(-seed);
      for (int rank = 0; rank < dumps.length; rank++) {
        dumps[rank] = healthyRank(rank, new SplittableRandom(seed), cuts.nextInt(15, 25));
        dumps[rank].keeping(seed % 2 == 0 ? 100 : cuts.nextInt(3, 20));
      }

      assertThat(check(dumps).errors()).as("seed %s", seed).isEmpty();
    }
  }

  /** One of four ranks, which are in two pairs. All get the same program from the same seed. */
  private static SampleDump healthyRank(int rank, SplittableRandom program, int steps) {
    String pair = "" + (1 + rank / 2);
    SampleDump dump = nccl(rank, 4).listing(pair, rank & 2, (rank & 2) + 1);
    for (int step = 0; step < steps; step++) {
      int elements = program.nextInt(1, 9);
      int from = program.nextInt(4);
      int to = (from + program.nextInt(1, 4)) % 4;
      switch (program.nextInt(5)) {
        case 0 -> dump.in("0").call("all_reduce", elements);
        case 1 -> dump.in(pair).call("broadcast", elements + rank / 2);
        case 2 -> dump.in("0").unevenAllGather(1, 2, elements, 4);
        case 3 ->
            dump.in("0")
                .batch(
                    false,
                    "send %s->%s".formatted(rank, (rank + 1) % 4),
                    "recv %s<-%s".formatted(rank, (rank + 3) % 4));
        default -> {
          if (rank == from) {
            dump.in("0").transfer("send %s->%s".formatted(from, to), elements);
          } else if (rank == to) {
            dump.in("0").transfer("recv %s<-%s".formatted(to, from), elements);
          }
        }
      }
    }
    return dump;
  }

  private CheckedDumps check(SampleDump... dumps) throws IOException {
    return CheckedDumps.ofRanks(folder, dumps);
  }
}
