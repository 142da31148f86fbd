package dev.weir.runtime.shake;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The scheduler's clocks, which these tests turn by hand. */
class SchedulerTest {
  private static final long SECOND = 1_000_000_000;

  @TempDir Path folder;
  private final List<String> started = new ArrayList<>();
  private Scheduler scheduler;

  @Test
  void aLongCommandHoldsTheHostAndIsReportedIfItIsGivenUpOn() throws IOException {
    plan(0);
    give("long", Tag.NONE);
    scheduler.tick(29 * SECOND);
    assertThat(scheduler.isSettled()).isFalse();

    scheduler.tick(SECOND);

    assertThat(scheduler.isSettled()).isTrue();
    assertThat(facts())
        .containsExactly(Journal.Fact.STARTED, Journal.Fact.HELD, Journal.Fact.OVERRAN);
  }

  @Test
  void aSlowedProgramOrderHoldsAWaitLongerThanTheWorkThatItMightHaveWaitedFor() {
    scheduler =
        new Scheduler(
            new Plan(0, List.of(), false, 3, Duration.ZERO, folder.resolve("journal")), 1);
    Task work = give("work", Tag.NONE);
    while (started.isEmpty()) {
      scheduler.tick(SECOND / 1_000);
    }
    scheduler.tick(SECOND);
    scheduler.finish(work);
    assertThat(millisToSettle()).isBetween(2_000, 2_100);

    scheduler.need(work);

    assertThat(millisToSettle()).isBetween(2_000, 2_100);
  }

  @Test
  void anyOtherSlowedScheduleWaitsLongerForAQuietHost() throws IOException {
    scheduler =
        new Scheduler(
            new Plan(1, List.of(), false, 3, Duration.ZERO, folder.resolve("journal")), 1);
    give("held", Tag.NONE);
    scheduler.tick(8 * SECOND);
    assertThat(started).isEmpty();

    scheduler.tick(SECOND);

    assertThat(started).containsExactly("held");
    assertThat(facts()).contains(Journal.Fact.IDLED);
  }

  private int millisToSettle() {
    int millis = 0;
    for (; !scheduler.isSettled(); millis++) {
      scheduler.tick(SECOND / 1_000);
    }
    return millis;
  }

  @Test
  void aCommandThatTheDriverPutsBehindAHeldOneGetsThatReleased() throws IOException {
    plan(1);
    give("held", Tag.NONE);
    scheduler.need(give("stuck", Tag.NONE));
    scheduler.tick(SECOND);
    assertThat(started).containsExactly("stuck");

    scheduler.tick(3 * SECOND);

    assertThat(started).containsExactly("stuck", "held");
  }

  @Test
  void butOneThatIsSeenRunningIsWaitedFor() throws IOException {
    plan(1);
    give("held", Tag.NONE);
    Task slow = give("slow", Tag.NONE);
    scheduler.need(slow);
    scheduler.seeRunning(slow);
    for (int i = 0; i < 20; i++) {
      scheduler.tick(SECOND);
    }

    assertThat(started).containsExactly("slow");
  }

  @Test
  void aHostThatKeepsGivingWorkWhileItWaitsUnseenIsNotStarved() throws IOException {
    plan(1);
    give("awaited", Tag.NONE);
    for (int i = 0; i < 31; i++) {
      Task busy = give("busy", Tag.NONE);
      scheduler.need(busy);
      scheduler.finish(busy);
      scheduler.tick(SECOND);
    }

    assertThat(started).contains("awaited");
  }

  @Test
  void noMoreThanTheStatedNumberAreHeld() throws IOException {
    plan(1);
    for (int i = 0; i < Policy.LONGEST_HOLD; i++) {
      give("held", Tag.NONE);
    }
    assertThat(started).isEmpty();

    give("one more", Tag.NONE);

    assertThat(started).containsExactly("held");
  }

  @Test
  void inProgramOrderOnlyWhatSharesNoMemoryOvertakesABlockedCommand() throws IOException {
    plan(0);
    Task blocked = scheduler.give(Task.Sort.MAY_BLOCK, touching(0, 8), List.of(), () -> {});
    scheduler.tick(SECOND);
    scheduler.finish(give("beside", touching(8, 8)));
    give("upon", touching(7, 1));
    scheduler.tick(5 * SECOND);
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
            new Plan(1, List.of(new Plan.Race(1, 1, 2)), false, Duration.ofSeconds(20), journal),
            1);
    give("earlier", touching(0, 8));
    scheduler.tick(20 * SECOND);
    scheduler.finish(give("elsewhere", new Tag(2, List.of(2), touching(8, 8).spans())));
    assertThat(facts()).doesNotContain(Journal.Fact.REVERSED);

    scheduler.finish(give("later", new Tag(2, List.of(2), touching(0, 8).spans())));

    assertThat(started).containsExactly("elsewhere", "later", "earlier");
    assertThat(facts()).contains(Journal.Fact.REVERSED);
  }

  private static Tag touching(long from, long bytes) {
    return new Tag(1, List.of(1), List.of(new Tag.Span("host", from, bytes, true)));
  }

  private void plan(long seed) throws IOException {
    scheduler =
        new Scheduler(
            new Plan(
                seed, List.of(), false, Duration.ZERO, Files.createFile(folder.resolve("journal"))),
            1);
  }

  private Task give(String name, Tag tag) {
    return scheduler.give(Task.Sort.DEVICE_WORK, tag, List.of(), () -> started.add(name));
  }

  private List<Journal.Fact> facts() throws IOException {
    return Journal.read(folder.resolve("journal")).stream().map(Journal.Entry::fact).toList();
  }
}
