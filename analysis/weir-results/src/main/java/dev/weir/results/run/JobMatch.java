package dev.weir.results.run;

import dev.weir.results.check.CheckResults;
import java.util.List;

/** What one Weir knows, as it ends, of the collectives of ranks that have Weirs of their own. */
public sealed interface JobMatch {
  /** It has seen all the ranks itself, or none that has ended made a collective. */
  record NotNeeded() implements JobMatch {}

  /** Another Weir matches them, now or when the job ends. */
  record Pending() implements JobMatch {}

  /**
   * They are matched.
   *
   * @param job the results of the whole job
   * @param here whether this Weir matched them, and so is the one to report on the whole job
   */
  record Done(CheckResults job, boolean here) implements JobMatch {}

  /** Whether this Weir may write the run's page, which reads every trace. */
  default boolean writesPage() {
    return this instanceof NotNeeded || (this instanceof Done done && done.here);
  }

  /**
   * What this Weir is to report, given its own results. Other ranks print their own warnings, and
   * only one says where all the ranks were.
   */
  default CheckResults reportFor(CheckResults own) {
    if (!(this instanceof Done(CheckResults job, boolean here))) {
      return own;
    }
    return new CheckResults(
        job.traces(),
        own.warnings(),
        own.unreadable(),
        own.failed() ? own.failures() : job.failures(),
        own.nonFiniteDumps(),
        here ? job.collectives() : List.of(),
        here ? job.stacks() : List.of());
  }
}
