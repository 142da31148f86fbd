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
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.GroupLeave;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Traces that are missing, cut, wrapped, malformed or of several jobs. */
class IncompleteTracesTest {
  @Test
  void theRanksThatAreThereAreStillMatched() {
    var job = gloo(4).each(each -> each.call(allReduce(10).of(floats(each.rank == 1 ? 9 : 4))));

    assertThat(job.without(3).findings())
        .extracting(found -> found.finding().message())
        .satisfiesExactly(
            message -> assertThat(message).startsWith("there is no trace of rank 3"),
            message -> assertThat(message).contains("rank 1 calls", "ranks 0, 2 call"));
  }

  @Test
  void aCutTraceIsAWarningAndItsRankIsNotAccused() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10)).stall();
    job.rank(1).call(receive(11, 0)).stall().end(TraceEnding.CUT);

    assertThat(job.onlyFinding().finding().message()).startsWith("the trace of rank 1 is cut");
  }

  @Test
  void aRankWhoseProducerLostTrackIsNotAccused() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10)).exit();
    job.rank(1).add(new GroupLeave("world", GroupLeave.Kind.LOST, Origin.NONE)).exit();

    assertThat(job.findings()).isEmpty();
    assertThat(job.results().coverage().unmatched()).isEqualTo(1);
  }

  @Test
  void aCallOnAnUnknownGroupIsAWarning() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10).on("other"));

    assertThat(job.onlyFinding().finding().message()).contains("has no `group_join`");
  }

  private static List<CollectiveFinding> ofTwoJobs(String secondWorld) {
    var matcher = CollectiveMatcher.stored(Suppressions.NONE);
    gloo(2).each(each -> each.call(allReduce(10)).exit().feed(matcher));
    new ScriptedJob("gloo", secondWorld, 2)
        .each(each -> each.call(barrier(20)).exit().feed(matcher));
    return matcher.finish().findings();
  }

  @Test
  void jobsAreNeverMatchedAgainstEachOther() {
    assertThat(ofTwoJobs("restart")).isEmpty();
    assertThat(ofTwoJobs("job"))
        .singleElement()
        .satisfies(
            found -> assertThat(found.finding().message()).contains("both claim to be rank 0"));
  }

  @Test
  void aSnapshotNamesTheRankThatOthersWaitFor() {
    var job = gloo(3);
    job.rank(0).startAfter(100).call(barrier(9), allReduce(10)).stall();
    job.rank(1).startAfter(99).call(broadcast(8), barrier(9));
    job.rank(2).startAfter(101).call(allReduce(10)).stall();

    job.each(each -> each.end(TraceEnding.SNAPSHOT));

    assertThat(sides(job.onlyFinding()))
        .containsExactly("absent [1] train.py:9", "waiting [0, 2] train.py:10");
  }

  @Test
  void aSnapshotThatWasTakenEarlierIsNotAccused() {
    var job = gloo(2);
    job.rank(0).call(allReduce(10), allReduce(10), allReduce(10)).stall();
    job.rank(1).call(allReduce(10));

    assertThat(job.each(each -> each.end(TraceEnding.SNAPSHOT)).findings()).isEmpty();
  }

  @Test
  void inAWrappedRingOnlyIncompleteMessagesArePaired() {
    var job = nccl(2).each(each -> each.startAfter(50).end(TraceEnding.SNAPSHOT));
    job.rank(0).call(send(9, 1).of(floats(9)), send(10, 1));
    job.rank(1).call(receive(12, 0));
    assertThat(job.findings()).isEmpty();

    job.each(each -> each.call(receive(13, 1 - each.rank)).stall());

    assertThat(job.onlyFinding().finding().kind()).isEqualTo(FindingKind.DEADLOCK);
  }

  @Test
  void aLiveJobIsMatchedWithoutARankThatIsNeverSeen() {
    var seen = new ArrayList<CollectiveFinding>();
    var matcher = CollectiveMatcher.live(Suppressions.NONE, seen::add);
    var job = gloo(3).without(2).each(each -> each.call(allReduce(10).of(floats(1 + each.rank))));
    for (int call = 0; call < 17_000; call++) {
      job.each(each -> each.call(barrier(11)));
    }

    job.feedInTurns(matcher);

    assertThat(seen).hasSize(1);
  }

  @Test
  void callsThatArriveTooLateForALiveMatchLeaveAWarning() {
    var job = gloo(2).each(each -> each.call(allReduce(9).reduce(each.rank == 0 ? "sum" : "max")));
    for (int step = 0; step < 16_400; step++) {
      job.each(each -> each.call(barrier(10)));
    }
    var matcher = CollectiveMatcher.live(Suppressions.NONE, _ -> {});
    job.each(each -> each.exit().feed(matcher));

    assertThat(matcher.finish().findings())
        .extracting(found -> found.finding().message())
        .containsExactly(
            "some calls of rank 1 were not matched, since they arrived more than 16,384 calls after their peers'");
  }

  @Test
  void aMessageThatWasComparedWithNothingLeavesANote() {
    var job = gloo(2);
    job.rank(0).call(send(10, 1));

    assertThat(job.results().coverage().notes())
        .singleElement()
        .asString()
        .startsWith("some calls were not matched");
  }

  @Test
  void aNoteNamesTheRankThatAProcessHadWhenItWaited() {
    var job = gloo(2);
    job.rank(0)
        .call(barrier(10))
        .fail()
        .add(new RankEvent.GroupJoin("next", "later", 5, List.of(5), "gloo", null, 1, Origin.NONE));

    assertThat(job.results().coverage().notes())
        .singleElement()
        .asString()
        .startsWith("rank 0 waited in `barrier`");
  }
}
