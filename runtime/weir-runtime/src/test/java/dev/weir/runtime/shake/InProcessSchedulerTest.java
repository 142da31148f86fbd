package dev.weir.runtime.shake;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.Scheduler;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InProcessSchedulerTest {
  @Test
  void aTimedWaitIsNotPausedUntilARunningKernelEnds(@TempDir Path folder) {
    var scheduler =
        InProcessScheduler.start(
            new SchedulePlan(1, List.of(), false, Duration.ZERO, folder.resolve("journal")));
    ScheduledCommand endless =
        scheduler.enqueue(
            ScheduledCommand.Behavior.DEVICE_WORK, CommandKey.NONE, List.of(), () -> {});

    boolean quiescent =
        scheduler.timedWait(
            () -> true,
            () -> {
              scheduler.updateForHost(locked -> locked.hostWaitsFor(endless));
              scheduler.pause();
              return scheduler.withScheduler(Scheduler::isQuiescent);
            });

    assertThat(quiescent).isFalse();
    scheduler.update(locked -> locked.finish(endless));
  }
}
