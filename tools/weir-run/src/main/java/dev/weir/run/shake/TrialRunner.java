package dev.weir.run.shake;

import java.io.IOException;

/** Runs the program for a {@link ScheduleSearch}. */
public interface TrialRunner {
  /** Runs it once, in a new run directory. */
  Trial run(TrialRequest request) throws IOException;

  /** How many ranks each run has. */
  int ranks();

  /** The most bytes of a rank's output that a run keeps. */
  long outputLimit();

  /** How often it has run the program. */
  int count();
}
