package dev.weir.run.shake;

import dev.weir.results.run.ExitStatus;
import java.io.IOException;

/**
 * Runs schedules for the races that are known, and stops the search at a run that has no result.
 */
record ScheduleRunner(TrialRunner runner, KnownRaces races) {
  /** The folder of a run that is deleted before the next one starts. */
  static final String TEMPORARY_FOLDER = "again";

  /**
   * A slowed run may time out without stopping the search, since slowing it is what caused that.
   */
  Trial run(long seed, int slowness, String folderName) throws IOException, SearchStoppedException {
    Trial trial = runner.run(new TrialRequest(seed, races.all(), false, slowness, folderName));
    return slowness > 1 && trial.timedOut() ? trial : requireResult(trial);
  }

  /** Runs a seed so that its polls get the same answers, but with the polled work done. */
  Trial runControl(long seed) throws IOException, SearchStoppedException {
    return requireResult(
        runner.run(new TrialRequest(seed, races.all(), true, 1, TEMPORARY_FOLDER)));
  }

  /** Another schedule that times out has a result: a race may have made the program hang. */
  private static Trial requireResult(Trial trial) throws SearchStoppedException {
    if (trial.exitStatus().reason() == ExitStatus.Reason.INTERRUPTED
        || (trial.seed() == 0 && trial.hung())) {
      throw new SearchStoppedException(trial);
    }
    return trial;
  }
}
