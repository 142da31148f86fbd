package dev.weir.results.run;

import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.RankStack;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Everything that Weir learned from running a program once.
 *
 * @param traces one for each process that sent an event, ordered by rank and then by when they
 *     connected
 * @param unreadable a message for each trace that could not be checked to its end
 * @param notes what else the user should know
 * @param nonFiniteDumps the dumped tensors that hold a NaN or an infinity
 * @param collectives what matching the ranks' collectives showed besides its findings
 * @param stacks where the ranks were, if their job failed or was stopped
 */
public record RunOutcome(
    ExitStatus exitStatus,
    List<CheckedTrace> traces,
    List<String> unreadable,
    List<RunWarning> warnings,
    List<String> notes,
    @Nullable NonFiniteTensors nonFiniteDumps,
    List<CollectiveSummary> collectives,
    List<RankStack> stacks) {
  /** The outcome of a run that dumped no NaN or infinity. */
  public RunOutcome(
      ExitStatus exitStatus,
      List<CheckedTrace> traces,
      List<String> unreadable,
      List<RunWarning> warnings,
      List<String> notes) {
    this(exitStatus, traces, unreadable, warnings, notes, null, List.of(), List.of());
  }

  /**
   * The part that is stored in {@code findings.json}.
   *
   * @param warningPrefix names this rank, if its warnings will be merged with those of others
   */
  public CheckResults toResults(String warningPrefix) {
    return new CheckResults(
        traces,
        warnings.stream().map(warning -> warningPrefix + warning.message()).toList(),
        unreadable,
        exitStatus.asFailures(),
        nonFiniteDumps,
        collectives,
        stacks);
  }
}
