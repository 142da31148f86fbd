package dev.weir.run;

import dev.weir.sanitizer.Verdict;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.process.ProcessTrace;
import dev.weir.trace.text.Ranks;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Gathers the verdicts of a run that has ended, and says what they leave out.
 *
 * @param warnings those that there are already, to which it adds
 */
record Review(Run.Options options, RunDirectory directory, List<String> warnings) {
  Run.Outcome of(
      Ending ending, List<CompletableFuture<Connection.Result>> results, List<String> crewsNotes) {
    var traces = new ArrayList<CheckedTrace>();
    var unreadable = new ArrayList<String>();
    var notes = new ArrayList<>(crewsNotes);
    for (int i = 0; i < results.size(); i++) {
      try {
        Connection.Result result = results.get(i).join();
        Optional.ofNullable(result.trace()).ifPresent(traces::add);
        Optional.ofNullable(result.unreadable()).ifPresent(unreadable::add);
        Optional.ofNullable(result.note()).ifPresent(notes::add);
      } catch (CompletionException failure) {
        unreadable.add(
            "the trace of process " + (i + 1) + " could not be checked: " + failure.getCause());
      }
    }
    if (unreadable.isEmpty() && traces.stream().noneMatch(Review::showsWork)) {
      warnings.add(
          "no event arrived, so nothing was checked for races"
              + (ending.succeeded() ? "; " + whySilent(traces) : ""));
    }
    warnOfSilentRanks(ending, traces);
    if (options.dump().isOn()) {
      DumpSurvey.report(directory, options.dump(), !ending.succeeded(), warnings, notes);
    }
    new OpenClDiagnostics(options.layer()).review(ending, traces, warnings, notes);
    options.torch().review(traces, warnings, notes);
    for (CheckedTrace trace : traces) {
      // Weir's runtime writes its exit without fail, so this process died where nobody noticed.
      TraceEvent.Header header = trace.verdict().header();
      if (ending.succeeded()
          && !trace.verdict().complete()
          && header != null
          && ProcessTrace.SOURCE.equals(header.source())) {
        warnings.add(
            "process "
                + header.pid()
                + " did not end normally; "
                + trace.file()
                + " has what it did until then");
      }
    }
    traces.sort(
        Comparator.comparing(CheckedTrace::rank, Comparator.nullsFirst(Comparator.naturalOrder())));
    return new Run.Outcome(ending, traces, unreadable, warnings, notes);
  }

  private void warnOfSilentRanks(Ending ending, List<CheckedTrace> traces) {
    Run.Workers workers = options.workers();
    List<CheckedTrace> working = traces.stream().filter(Review::showsWork).toList();
    List<Integer> silent =
        IntStream.range(0, workers == null ? 0 : workers.seats().ranks())
            .boxed()
            .filter(rank -> working.stream().noneMatch(trace -> rank.equals(trace.rank())))
            .toList();
    if (ending.succeeded() && !silent.isEmpty() && !working.isEmpty()) {
      warnings.add(
          "no event arrived from " + Ranks.spell(silent) + ", so nothing was checked there");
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
