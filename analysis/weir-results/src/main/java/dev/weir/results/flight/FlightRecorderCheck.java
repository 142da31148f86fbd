package dev.weir.results.flight;

import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.SuppressionSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Gathers Flight Recorder dumps, of any number of jobs, and then matches each job's collectives.
 */
public final class FlightRecorderCheck {
  private final SuppressionSet suppressions;
  private final FlightDumpReader reader = new FlightDumpReader();
  private final Set<Path> seen = new HashSet<>();
  private final List<FlightDump> dumps = new ArrayList<>();
  private final List<String> failures = new ArrayList<>();

  /** Starts with no dump. */
  public FlightRecorderCheck(SuppressionSet suppressions) {
    this.suppressions = suppressions;
  }

  /**
   * Reads a file that {@link FlightFile#isDump} accepts.
   *
   * @param sourceRoots where the program's files may be, if they have moved since the job ran
   */
  public void add(Path file, List<Path> sourceRoots) {
    try {
      if (seen.add(file.toRealPath())) {
        dumps.add(reader.read(file, sourceRoots));
      }
    } catch (IllegalArgumentException | IOException damaged) {
      failures.add(
          "%s: this Flight Recorder dump cannot be read, so its rank is not checked: %s"
              .formatted(file, damaged.getMessage()));
    } catch (OutOfMemoryError exhausted) {
      failures.add(file + ": " + FailureMessages.describe(exhausted));
    }
  }

  /** Whether any dump has a call to check. */
  public boolean hasCalls() {
    return dumps.stream().anyMatch(dump -> !dump.calls.isEmpty());
  }

  /**
   * Matches each job. A job that fails often leaves some dumps cut short, so beside good dumps a
   * damaged one is only a warning.
   */
  public CheckResults results() {
    var parts = new ArrayList<CheckResults>();
    var unchecked = new ArrayList<>(failures);
    for (FlightJob job : FlightJob.divide(dumps)) {
      if (job.dumps.values().stream().allMatch(dump -> dump.calls.isEmpty())) {
        unchecked.add(
            job.dumps.firstEntry().getValue().file
                + ": no Flight Recorder dump of this job has a call that can be checked; set"
                + " TORCH_FR_BUFFER_SIZE and TORCH_NCCL_TRACE_BUFFER_SIZE to 2000 when you run it");
      } else {
        parts.add(new JobCheck(job, suppressions).run());
      }
    }
    if (parts.isEmpty()) {
      return new CheckResults(List.of(), List.of(), unchecked);
    }
    parts.add(CheckResults.ofWarnings(unchecked));
    return CheckResults.combine(parts);
  }
}
