package dev.weir.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.TraceFiles;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Gathers the verdicts of a run that has ended, and says what they leave out.
 *
 * @param warnings those that there are already, to which it adds; and so for {@code unreadable}
 */
record RunDiagnostics(
    RunSession.Options options,
    RunDirectory directory,
    List<String> warnings,
    List<String> unreadable) {
  RunSession.Outcome of(
      ExitStatus ending, List<LiveTraceCheck.Result> results, List<String> crewsNotes) {
    var traces = new ArrayList<CheckedTrace>();
    var notes = new ArrayList<>(crewsNotes);
    for (LiveTraceCheck.Result result : results) {
      Optional.ofNullable(result.trace()).ifPresent(traces::add);
      Optional.ofNullable(result.unreadable()).ifPresent(unreadable::add);
      Optional.ofNullable(result.note()).ifPresent(notes::add);
    }
    addLeftBehind(traces);
    // This comes first, since it may move a trace to another rank.
    options.torch().review(traces, warnings);
    if (unreadable.isEmpty() && traces.stream().noneMatch(RunDiagnostics::showsWork)) {
      // A run that is made for its dumps needs no device, if the hook was there to see none used.
      boolean onlyDumps = options.dump().isOn() && (!traces.isEmpty() || !options.torch().traces());
      String why = ending.succeeded() ? "; " + whySilent(traces) : "";
      if (onlyDumps) {
        notes.add("nothing was checked for races" + why);
      } else {
        warnings.add(
            "no event arrived%s, so nothing was checked for races%s"
                .formatted(traces.isEmpty() ? "" : " but a process's start and end", why));
      }
    }
    warnOfSilentRanks(ending, traces);
    if (options.dump().isOn()) {
      DumpDiagnostics.report(directory, options.dump(), !ending.succeeded(), warnings, notes);
    }
    new OpenClDiagnostics(options.layer()).review(ending, traces, warnings, notes);
    if (ending.succeeded()) {
      warnOfUnnoticedDeaths(traces);
    }
    traces.sort(
        Comparator.comparing(CheckedTrace::rank, Comparator.nullsFirst(Comparator.naturalOrder())));
    return new RunSession.Outcome(ending, traces, unreadable, warnings, notes);
  }

  /** Traces that the program wrote into its rank's folder, as one that cannot reach Weir does. */
  private void addLeftBehind(List<CheckedTrace> traces) {
    try {
      for (TraceFiles.StoredTrace left : TraceFiles.in(directory.root())) {
        Integer rank = left.rank();
        if (!TraceFiles.wasReceivedLive(left.file()) && rank != null && directory.ownsRank(rank)) {
          TraceCheck check = TraceCheck.of(left.file(), options.suppressions());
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

  private void warnOfUnnoticedDeaths(List<CheckedTrace> traces) {
    List<CheckedTrace> dead = traces.stream().filter(this::died).toList();
    if (!dead.isEmpty()) {
      warnings.add(
          "process %s did not end normally%s (killed, crashed, or lost from sight); %s has what it did until then"
              .formatted(
                  dead.getFirst().pid(),
                  dead.size() == 1 ? "" : ", nor did " + (dead.size() - 1) + " more",
                  dead.getFirst().file()));
    }
  }

  /** A check that stopped early did not see the end, and has said so. */
  private boolean died(CheckedTrace trace) {
    return trace.isMissingExit()
        && unreadable.stream().noneMatch(message -> message.startsWith(trace.file()));
  }

  private void warnOfSilentRanks(ExitStatus ending, List<CheckedTrace> traces) {
    RunSession.Workers workers = options.workers();
    List<CheckedTrace> working = traces.stream().filter(RunDiagnostics::showsWork).toList();
    List<Integer> silent =
        IntStream.range(0, workers == null ? 0 : workers.seats().ranks())
            .boxed()
            .filter(rank -> working.stream().noneMatch(trace -> rank.equals(trace.rank())))
            .toList();
    if (ending.succeeded() && !silent.isEmpty() && !working.isEmpty()) {
      warnings.add(
          "no event arrived from " + RankFormat.format(silent) + ", so nothing was checked there");
    }
  }

  private String whySilent(List<CheckedTrace> traces) {
    return Stream.of(
            options.torch().whySilent(traces), new OpenClDiagnostics(options.layer()).whySilent())
        .flatMap(Optional::stream)
        .findFirst()
        .orElse(
            "the program must use OpenCL through an ICD loader that has layers (ocl-icd 2.3 or later, or Khronos's), import torch in a Python 3.10 or later that keeps $PYTHONPATH, use a Weir device, or write a trace to $"
                + ProcessTrace.SOCKET_VARIABLE);
  }

  private static boolean showsWork(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
    return verdict.events() > (verdict.header() == null ? 0 : 1) + (verdict.complete() ? 1 : 0);
  }
}
