package dev.weir.run.shake;

import dev.weir.base.file.TempDirectory;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.OutputLog;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.shake.ShakenRun;
import dev.weir.schedule.ScheduleLog;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/**
 * One finished run of a shake, with the log of what its processes' schedulers did.
 *
 * @param log the entries of every process
 */
public record Trial(ShakenRun run, List<ScheduleLog.Entry> log) {
  long seed() {
    return run.seed();
  }

  RunOutcome outcome() {
    return run.outcome();
  }

  ExitStatus exitStatus() {
    return run.exitStatus();
  }

  boolean timedOut() {
    return exitStatus().reason() == ExitStatus.Reason.TIMED_OUT;
  }

  /** Whether Weir stopped it because it did not end, or never would have. */
  boolean hung() {
    return timedOut() || exitStatus().reason() == ExitStatus.Reason.DEADLOCKED;
  }

  boolean logged(ScheduleLog.Fact fact) {
    return log.stream().anyMatch(entry -> entry.fact() == fact);
  }

  /** The indices in the plan of the races that it reversed, in the order in which it did. */
  List<Integer> reversed() {
    return log.stream()
        .filter(entry -> entry.fact() == ScheduleLog.Fact.REVERSED)
        .map(ScheduleLog.Entry::race)
        .distinct()
        .toList();
  }

  CapturedOutput output(int rank) throws IOException {
    return CapturedOutput.read(OutputLog.STDOUT.pathIn(run.folder(), rank));
  }

  long outputBytes(int rank) throws IOException {
    return Files.size(OutputLog.STDOUT.pathIn(run.folder(), rank));
  }

  /** Deletes its run directory. */
  void discard() throws IOException {
    new TempDirectory(run.folder()).close();
  }
}
