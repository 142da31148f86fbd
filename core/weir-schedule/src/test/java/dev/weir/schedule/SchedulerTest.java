package dev.weir.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the scheduler's timeouts, by advancing its clock by hand. */
class SchedulerTest {
  private static final long SECOND = 1_000_000_000;

  @TempDir Path folder;
  private final List<String> started = new ArrayList<>();
  private Scheduler scheduler;

  @Test
  void aLongCommandHoldsTheHostAndIsReportedIfItIsGivenUpOn() throws IOException {
    plan(0);
    enqueue("long", CommandKey.NONE);
    scheduler.advanceTime(29 * SECOND);
    assertThat(scheduler.isQuiescent()).isFalse();

    scheduler.advanceTime(SECOND);

    assertThat(scheduler.isQuiescent()).isTrue();
    assertThat(facts())
        .containsExactly(ScheduleLog.Fact.STARTED, ScheduleLog.Fact.HELD, ScheduleLog.Fact.OVERRAN);
  }

  @Test
  void aSlowedProgramOrderHoldsAWaitLongerThanTheWorkThatItMightHaveWaitedFor() {
    scheduler =
        new Scheduler(
            new SchedulePlan(0, List.of(), false, 3, Duration.ZERO, folder.resolve("journal")), 1);
    ScheduledCommand work = enqueue("work", CommandKey.NONE);
    while (started.isEmpty()) {
      scheduler.advanceTime(SECOND / 1_000);
    }
    scheduler.advanceTime(SECOND);
    scheduler.finish(work);
    assertThat(millisToSettle()).isBetween(2_000, 2_100);

    scheduler.hostWaitsFor(work);

    assertThat(millisToSettle()).isBetween(2_000, 2_100);
  }

  @Test
  void anyOtherSlowedScheduleWaitsLongerForAQuietHost() throws IOException {
    scheduler =
        new Scheduler(
            new SchedulePlan(1, List.of(), false, 3, Duration.ZERO, folder.resolve("journal")), 1);
    enqueue("held", CommandKey.NONE);
    scheduler.advanceTime(8 * SECOND);
    assertThat(started).isEmpty();

    scheduler.advanceTime(SECOND);

    assertThat(started).containsExactly("held");
    assertThat(facts()).contains(ScheduleLog.Fact.IDLED);
  }

  private int millisToSettle() {
    int millis = 0;
    for (; !scheduler.isQuiescent(); millis++) {
      scheduler.advanceTime(SECOND / 1_000);
    }
    return millis;
  }

  @Test
  void aCommandThatTheDriverPutsBehindAHeldOneGetsThatReleased() throws IOException {
    plan(1);
    enqueue("held", CommandKey.NONE);
    scheduler.hostWaitsFor(enqueue("stuck", CommandKey.NONE));
    scheduler.advanceTime(SECOND);
    assertThat(started).containsExactly("stuck");

    scheduler.advanceTime(3 * SECOND);

    assertThat(started).containsExactly("stuck", "held");
  }

  @Test
  void aCommandThatIsSeenRunningIsWaitedFor() throws IOException {
    plan(1);
    enqueue("held", CommandKey.NONE);
    ScheduledCommand slow = enqueue("slow", CommandKey.NONE);
    scheduler.hostWaitsFor(slow);
    scheduler.markRunning(slow);
    for (int i = 0; i < 20; i++) {
      scheduler.advanceTime(SECOND);
    }

    assertThat(started).containsExactly("slow");
  }

  @Test
  void aHostThatKeepsGivingWorkWhileItWaitsUnseenIsNotStarved() throws IOException {
    plan(1);
    enqueue("awaited", CommandKey.NONE);
    for (int i = 0; i < 31; i++) {
      ScheduledCommand busy = enqueue("busy", CommandKey.NONE);
      scheduler.hostWaitsFor(busy);
      scheduler.finish(busy);
      scheduler.advanceTime(SECOND);
    }

    assertThat(started).contains("awaited");
  }

  @Test
  void noMoreThanTheStatedNumberAreHeld() throws IOException {
    plan(1);
    for (int i = 0; i < SchedulePolicy.LONGEST_HOLD; i++) {
      enqueue("held", CommandKey.NONE);
    }
    assertThat(started).isEmpty();

    enqueue("one more", CommandKey.NONE);

    assertThat(started).containsExactly("held");
  }

  @Test
  void inProgramOrderOnlyWhatSharesNoMemoryOvertakesABlockedCommand() throws IOException {
    plan(0);
    ScheduledCommand blocked =
        scheduler.enqueue(ScheduledCommand.Behavior.MAY_BLOCK, touching(0, 8), List.of(), () -> {});
    scheduler.advanceTime(SECOND);
    scheduler.finish(enqueue("beside", touching(8, 8)));
    enqueue("upon", touching(7, 1));
    scheduler.advanceTime(5 * SECOND);
    assertThat(started).containsExactly("beside");

    scheduler.finish(blocked);

    assertThat(started).containsExactly("beside", "upon");
  }

  @Test
  void aRacesEarlierSideIsHeldForAsLongAsTheHostUsuallyTakesAndOnlyUntilItIsOvertaken()
      throws IOException {
    Path journal = Files.createFile(folder.resolve("journal"));
    scheduler =
        new Scheduler(
            new SchedulePlan(
                1, List.of(new SchedulePlan.Race(1, 1, 2)), false, Duration.ofSeconds(20), journal),
            1);
    enqueue("earlier", touching(0, 8));
    scheduler.advanceTime(20 * SECOND);
    scheduler.finish(enqueue("elsewhere", new CommandKey(2, List.of(2), touching(8, 8).spans())));
    assertThat(facts()).doesNotContain(ScheduleLog.Fact.REVERSED);

    scheduler.finish(enqueue("later", new CommandKey(2, List.of(2), touching(0, 8).spans())));

    assertThat(started).containsExactly("elsewhere", "later", "earlier");
    assertThat(facts()).contains(ScheduleLog.Fact.REVERSED);
  }

  private static CommandKey touching(long from, long bytes) {
    return new CommandKey(1, List.of(1), List.of(new CommandKey.Span("host", from, bytes, true)));
  }

  private void plan(long seed) throws IOException {
    scheduler =
        new Scheduler(
            new SchedulePlan(
                seed, List.of(), false, Duration.ZERO, Files.createFile(folder.resolve("journal"))),
            1);
  }

  private ScheduledCommand enqueue(String name, CommandKey key) {
    return scheduler.enqueue(
        ScheduledCommand.Behavior.DEVICE_WORK, key, List.of(), () -> started.add(name));
  }

  private List<ScheduleLog.Fact> facts() throws IOException {
    return ScheduleLog.read(folder.resolve("journal")).stream()
        .map(ScheduleLog.Entry::fact)
        .toList();
  }
}
