package dev.weir.run.shake;

import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.util.List;

/** What runs the program for a {@link ScheduleSearch}. */
public interface Runner {
  /** Runs it once under the {@link SchedulePlan} with these parts, in a new folder of this name. */
  Trial run(long seed, List<SchedulePlan.Race> races, boolean control, int slowness, String name)
      throws IOException;

  /** How many ranks each run has. */
  int ranks();

  /** The most bytes of a rank's output that a run keeps. */
  long outputLimit();

  /** How often it has run the program. */
  int count();
}
