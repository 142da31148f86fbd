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

  /** Whether any dump could be read. */
  public boolean hasDumps() {
    return !dumps.isEmpty();
  }

  /**
   * Matches each job. A job that fails often leaves some dumps cut short, so beside good dumps a
   * damaged one is only a warning.
   */
  public CheckResults results() {
    if (dumps.isEmpty()) {
      return new CheckResults(List.of(), List.of(), failures);
    }
    var parts = new ArrayList<CheckResults>();
    FlightJob.divide(dumps).forEach(job -> parts.add(new JobCheck(job, suppressions).run()));
    parts.add(CheckResults.ofWarnings(failures));
    return CheckResults.combine(parts);
  }
}
