package dev.weir.run;

import dev.weir.run.direction.Directions;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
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
import java.util.function.Predicate;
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
              + (ending.succeeded() ? whySilent(traces) : ""));
    }
    warnOfSilentRanks(ending, traces);
    if (options.dump().isOn()) {
      DumpSurvey.report(directory, options.dump(), !ending.succeeded(), warnings, notes);
    }
    notes.addAll(options.layer().directions().unusedStatements());
    Directions directions = options.layer().directions();
    notes.addAll(directions.explain(commandsOf(traces, Finding::assumed)));
    if (commandsOf(traces, finding -> finding.kind() == FindingKind.RACE && !finding.assumed())
        .stream()
        .anyMatch(directions::isKernel)) {
      notes.add(
          "a kernel counts as touching all of each buffer, and as writing it if any path does; where that is too much, give it a sub-buffer, or state its arguments with --kernel-args FILE");
    }
    if (!ending.succeeded() && traces.stream().anyMatch(this::diedInOpenCl)) {
      notes.add("--kernel-check would name the kernel that was running, if one was");
    }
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
    if (!options.torch().traces()) {
      return "; --no-torch-trace leaves PyTorch's operators alone";
    }
    if (traces.stream()
        .map(trace -> trace.verdict().header())
        .anyMatch(header -> header != null && ProcessTrace.TORCH_SOURCE.equals(header.source()))) {
      return "; PyTorch ran no operator on a CUDA or NPU device";
    }
    String absence = options.layer().absence();
    return absence != null
        ? "; if this is an OpenCL program, Weir's layer for those is not built: " + absence
        : "; the program must use OpenCL through an ICD loader that has layers (ocl-icd 2.3 or later, or Khronos's), import torch in a Python 3.10 or later that keeps $PYTHONPATH, use a Weir device, or write a trace to $"
            + ProcessTrace.SOCKET_VARIABLE;
  }

  private boolean diedInOpenCl(CheckedTrace trace) {
    TraceEvent.Header header = trace.verdict().header();
    return !options.layer().isHolding()
        && !trace.verdict().complete()
        && header != null
        && ProcessTrace.OPENCL_SOURCE.equals(header.source());
  }

  private static List<String> commandsOf(List<CheckedTrace> traces, Predicate<Finding> which) {
    return traces.stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(which)
        .flatMap(
            finding -> Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())))
        .flatMap(call -> Stream.ofNullable(call.name()))
        .toList();
  }

  private static boolean showsWork(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
    return verdict.events() > (verdict.header() == null ? 0 : 1) + (verdict.complete() ? 1 : 0);
  }
}
