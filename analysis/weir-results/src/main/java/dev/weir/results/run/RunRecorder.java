package dev.weir.results.run;

import dev.weir.base.rank.JobId;
import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.SuppressionSet;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Records one {@code weir run}: it claims a run directory before the program starts, and stores the
 * results when it has ended. Under a launcher such as {@code mpirun}, each rank has a Weir of its
 * own, and their recorders cooperate through a {@link SharedRun}.
 */
public final class RunRecorder {
  /**
   * A launcher stops every rank when one exits with an error. So a rank that has findings waits
   * this long for the others to store theirs.
   */
  private static final Duration WAIT_FOR_OTHER_RANKS = Duration.ofSeconds(10);

  private final RunDirectory directory;
  private final RunInfo info;
  private final @Nullable SharedRun shared;

  private RunRecorder(RunDirectory directory, RunInfo info, @Nullable SharedRun shared) {
    this.directory = directory;
    this.info = info;
    this.shared = shared;
  }

  /**
   * Claims the directory of a run that starts now.
   *
   * @param out the folder that the user chose, or null for a new one under {@code defaultParent}
   * @param workers how many ranks Weir itself starts, or null if it starts only one process
   * @param virtualGpus how many the program gets, or 0
   * @param environment Weir's own, which shows whether a launcher started it as one rank of many
   */
  public static RunRecorder open(
      @Nullable Path out,
      Path defaultParent,
      List<String> command,
      List<Path> sources,
      @Nullable Integer workers,
      int virtualGpus,
      Map<String, String> environment)
      throws IOException {
    int ranks =
        workers == null ? LauncherEnvironment.statedRankCount(environment).orElse(0) : workers;
    if (workers == null && ranks != 1) {
      RunInfo info = RunInfo.starting(command, sources, ranks, JobId.of(environment), virtualGpus);
      int rank = LauncherEnvironment.rank(environment);
      SharedRun shared =
          out == null
              ? SharedRun.joinUnder(defaultParent, info, rank)
              : SharedRun.join(out, info, rank);
      if (shared != null) {
        return new RunRecorder(shared.directory(), info, shared);
      }
      // The ranks cannot agree on a folder, so each gets its own, and waits for no other.
    }
    RunInfo info = RunInfo.starting(command, sources, ranks, null, virtualGpus);
    Path root = out == null ? RunDirectory.newFolderUnder(defaultParent, info) : out;
    return new RunRecorder(RunDirectory.create(root, info), info, null);
  }

  /** The directory that it has claimed. */
  public RunDirectory directory() {
    return directory;
  }

  /** What was known when the run started. */
  public RunInfo info() {
    return info;
  }

  /** Names this rank, if other ranks print to the same terminal. Otherwise it is empty. */
  public String messagePrefix() {
    return shared == null ? "" : "rank " + shared.rank() + ": ";
  }

  /** Whether this process prints what only one rank needs to. */
  public boolean isFirstRank() {
    return shared == null || shared.rank() == 0;
  }

  /**
   * Stores the results, and returns this process's findings, each with all the ranks that have it.
   *
   * @param willFail whether Weir is going to exit with an error
   * @param cancelled ends the wait for other ranks
   */
  public List<MergedFinding> store(
      ExitStatus exit, CheckResults results, boolean willFail, BooleanSupplier cancelled)
      throws IOException {
    List<MergedFinding> findings = MergedFinding.of(results.traces());
    if (shared == null) {
      directory.finish(exit, results);
      return findings;
    }
    shared.finish(exit, results);
    boolean waits = exit.succeeded() && (willFail || !findings.isEmpty());
    Map<String, List<Integer>> ranksByKey =
        shared.awaitOthers(waits ? WAIT_FOR_OTHER_RANKS : Duration.ZERO, cancelled);
    return findings.stream()
        .map(each -> each.withRanks(ranksByKey.getOrDefault(each.key(), each.ranks())))
        .toList();
  }

  /**
   * Does this Weir's part in matching the collectives of ranks that have Weirs of their own. Call
   * it after {@link #store}.
   *
   * @param willFail whether Weir is going to exit with an error, at which a launcher ends the job
   * @param cancelled ends a wait for other ranks
   */
  public JobMatch matchCollectives(
      ExitStatus exit, boolean willFail, SuppressionSet suppressions, BooleanSupplier cancelled)
      throws IOException {
    // A launcher interrupts all its Weirs at once, and they must still wait for each other.
    boolean interrupted = exit.reason() == ExitStatus.Reason.INTERRUPTED;
    return shared == null
        ? new JobMatch.NotNeeded()
        : shared.matchCollectives(
            willFail, suppressions, () -> !interrupted && cancelled.getAsBoolean());
  }

  /** Whether this process is to print a finding. Of the ranks that have it, only one gets true. */
  public boolean claimPrinting(MergedFinding finding) {
    return shared == null || shared.claimPrinting(finding.key());
  }

  /** The stored {@code run.json}, if the whole run has ended. Other ranks may still be running. */
  public Optional<RunInfo> infoIfEnded() throws IOException {
    return RunInfo.read(directory.root()).filter(stored -> !stored.isRunning());
  }
}
