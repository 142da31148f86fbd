package dev.weir.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.intercept.AttachedHooks;
import dev.weir.intercept.HookDiagnostics;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.run.RunWarning;
import dev.weir.results.run.TraceFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Collects a run's warnings, and builds its {@link RunOutcome} when it has ended. Most of its work
 * is to say what a clean verdict does not cover.
 */
final class RunDiagnostics {
  private final RunOptions options;
  private final RunDirectory directory;
  private final AttachedHooks hooks;
  private final LiveMatch match;
  private final List<CheckedTrace> traces = new ArrayList<>();
  private final List<RunWarning> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private final List<RankStack> stacks = new ArrayList<>();

  RunDiagnostics(RunOptions options, RunDirectory directory, AttachedHooks hooks, LiveMatch match) {
    this.options = options;
    this.directory = directory;
    this.hooks = hooks;
    this.match = match;
  }

  void warn(String message) {
    warnings.add(RunWarning.of(message));
  }

  /** Records why something could not be checked. */
  void addUnreadable(String message) {
    unreadable.add(message);
  }

  /** Records where the ranks were when Weir stopped them. */
  void addStacks(List<RankStack> found) {
    stacks.addAll(found);
    try {
      directory.storeStacksEarly(stacks);
    } catch (IOException _) {
      // They are stored again with the findings, and a failure is reported then.
    }
  }

  /** The same for a program that failed by itself. A lone process has printed its own stack. */
  void addStacksIfOfRanks(List<RankStack> found) {
    if (directory.isShared() || found.size() > 1 || found.stream().anyMatch(it -> it.rank() > 0)) {
      addStacks(found);
    }
  }

  RunOutcome conclude(
      ExitStatus exit, List<LiveTraceCheck.ProcessResult> results, List<String> outputNotes) {
    notes.addAll(outputNotes);
    for (LiveTraceCheck.ProcessResult result : results) {
      Optional.ofNullable(result.trace()).ifPresent(traces::add);
      Optional.ofNullable(result.unreadable()).ifPresent(unreadable::add);
      Optional.ofNullable(result.note()).ifPresent(notes::add);
    }
    checkTracesWrittenByProgram();
    // This comes before anything that looks at ranks.
    List<CollectiveSummary> collectives = matchAndMoveToTrueRanks();

    if (unreadable.isEmpty() && traces.stream().noneMatch(CheckedTrace::hasStreamWork)) {
      explainEmptyRun(exit);
    }
    if (exit.succeeded()) {
      warnOfRanksWithoutEvents();
    }
    NonFiniteTensors nonFiniteDumps = null;
    CheckResults drifts = CheckResults.ofWarnings(List.of());
    if (options.dump().isEnabled()) {
      var dump = new DumpDiagnostics();
      dump.report(directory, options, !exit.succeeded(), warnings, notes);
      nonFiniteDumps = dump.nonFiniteTensors().orElse(null);
      drifts = dump.replicaDrift(directory, options);
    }
    NumericsDiagnostics.report(options, traces, warnings, notes);
    HookDiagnostics fromHooks = hooks.diagnose(traces, exit.succeeded());
    fromHooks.warnings().forEach(this::warn);
    notes.addAll(fromHooks.notes());
    if (exit.succeeded()) {
      warnOfKilledProcesses();
    }
    traces.addAll(drifts.traces());
    drifts.warnings().forEach(this::warn);
    traces.sort(
        Comparator.comparing(CheckedTrace::rank, Comparator.nullsFirst(Comparator.naturalOrder())));
    return new RunOutcome(
        exit, traces, unreadable, warnings, notes, nonFiniteDumps, collectives, stacks);
  }

  /** The matcher knows each trace by its first name, so its results follow a trace that moves. */
  private List<CollectiveSummary> matchAndMoveToTrueRanks() {
    CheckResults matched = match.finish(traces);
    var newFiles = new HashMap<String, String>();
    traces.clear();
    for (CheckedTrace trace : matched.traces()) {
      traces.add(hooks.underTrueRank(trace, this::warn));
      newFiles.put(trace.file(), traces.getLast().file());
    }
    UnaryOperator<String> rename = file -> newFiles.getOrDefault(file, file);
    traces.replaceAll(trace -> trace.withOtherFiles(rename));
    return matched.collectives().stream().map(each -> each.withFiles(rename)).toList();
  }

  /** A process that cannot reach the socket writes its trace into its rank's folder instead. */
  private void checkTracesWrittenByProgram() {
    try {
      for (TraceFiles.StoredTrace stored : TraceFiles.in(directory.root())) {
        Integer rank = stored.rank();
        if (!TraceFiles.wasReceivedLive(stored.file())
            && rank != null
            && directory.ownsRank(rank)) {
          TraceCheck check = match.check(stored.file());
          if (!check.isEmpty()) {
            traces.add(check.result(rank));
            check.failure().ifPresent(unreadable::add);
          }
        }
      }
    } catch (IOException failure) {
      unreadable.add(FailureMessages.describe(failure));
    }
  }

  private void explainEmptyRun(ExitStatus exit) {
    if (traces.stream().anyMatch(CheckedTrace::hasWork)) {
      if (exit.succeeded()) {
        notes.add("nothing was checked for races; " + hooks.whyNothingWasSeen(traces));
      }
      return;
    }
    // A run that is made for its numbers needs no device, if a hook was there to see that none was
    // used.
    boolean forNumbers =
        options.dump().isEnabled() || !NumericsDiagnostics.requested(options).isEmpty();
    boolean onlyNumbers = forNumbers && (!traces.isEmpty() || options.hooks().isAnyTracingOff());
    String reason = exit.succeeded() ? "; " + hooks.whyNothingWasSeen(traces) : "";
    if (onlyNumbers) {
      notes.add("nothing was checked for races" + reason);
    } else {
      warn(
          "no event arrived%s, so nothing was checked for races%s"
              .formatted(traces.isEmpty() ? "" : " but a process's start and end", reason));
    }
  }

  private void warnOfRanksWithoutEvents() {
    List<CheckedTrace> working = traces.stream().filter(CheckedTrace::hasWork).toList();
    List<Integer> idle =
        IntStream.range(0, options.workers() == null ? 0 : options.ranks())
            .boxed()
            .filter(rank -> working.stream().noneMatch(trace -> rank.equals(trace.rank())))
            .toList();
    if (!idle.isEmpty() && !working.isEmpty()) {
      warn("no event arrived from " + RankFormat.format(idle) + ", so nothing was checked there");
    }
  }

  private void warnOfKilledProcesses() {
    List<CheckedTrace> killed = traces.stream().filter(CheckedTrace::isMissingExit).toList();
    if (!killed.isEmpty()) {
      warn(
          "process %s did not end normally%s (killed, crashed, or lost from sight); %s has what it did until then"
              .formatted(
                  killed.getFirst().pid(),
                  killed.size() == 1 ? "" : ", nor did " + (killed.size() - 1) + " more",
                  killed.getFirst().file()));
    }
  }
}
