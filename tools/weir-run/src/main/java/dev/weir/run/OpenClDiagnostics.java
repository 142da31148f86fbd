package dev.weir.run;

import dev.weir.intercept.opencl.Observations;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.intercept.opencl.Untraced;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.ExitStatus;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The warnings and notes about a run that only the OpenCL layer can give. */
record OpenClDiagnostics(OpenClHook layer) {
  /** Adds to the warnings and notes of a run that has ended. */
  void review(
      ExitStatus ending, List<CheckedTrace> traces, List<String> warnings, List<String> notes) {
    warnOfUntraced(traces, warnings);
    if (traces.stream().anyMatch(trace -> trace.isFrom(ProcessTrace.OPENCL_SOURCE))) {
      layer.loaderReplacement().ifPresent(notes::add);
    }
    noteObservations(traces, notes);
    notes.addAll(layer.directions().unusedStatements());
    ArgumentAccessAnalysis directions = layer.directions();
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
  }

  /** Why an OpenCL program would have sent no event, if the layer knows a reason. */
  Optional<String> whySilent() {
    return Optional.ofNullable(layer.absence())
        .map(why -> "Weir's layer for those is not built: " + why)
        .or(layer::loaderFault)
        .map(why -> "if this is an OpenCL program, " + why)
        .or(this::firstUntraced);
  }

  private Optional<String> firstUntraced() {
    try {
      return layer.untraced().stream()
          .findFirst()
          .map(first -> "process " + first.pid() + " used OpenCL, and could not be traced");
    } catch (IOException _) {
      // The review warns of it.
      return Optional.empty();
    }
  }

  private void warnOfUntraced(List<CheckedTrace> traces, List<String> warnings) {
    // Weir's own driver traces itself on any loader.
    Set<Long> onRuntime =
        traces.stream()
            .filter(trace -> trace.isFrom(ProcessTrace.SOURCE))
            .flatMap(trace -> Stream.ofNullable(trace.pid()))
            .collect(Collectors.toSet());
    var pids = new LinkedHashMap<String, List<Long>>();
    try {
      for (Untraced each : layer.untraced()) {
        if (!each.byLoader() || !onRuntime.contains(each.pid())) {
          pids.computeIfAbsent(each.reason(), _ -> new ArrayList<>()).add(each.pid());
        }
      }
    } catch (IOException failure) {
      warnings.add("whether every process that used OpenCL was traced is not known: " + failure);
    }
    pids.forEach(
        (reason, all) ->
            warnings.add(
                "the OpenCL calls of process %s%s were not checked, since %s"
                    .formatted(
                        all.getFirst(),
                        all.size() == 1 ? "" : " (and of " + (all.size() - 1) + " more)",
                        reason)));
  }

  private void noteObservations(List<CheckedTrace> traces, List<String> notes) {
    Observations seen = layer.observations();
    if (commandsOf(traces, Finding::assumed).stream()
        .anyMatch(name -> name.startsWith("clEnqueueWrite"))) {
      seen.whyWritesAreIncomplete()
          .map(
              "a blocking write is assumed to go on after its call returns, since %s; before OpenCL 2.2 it only promises that the host's bytes can be reused. Wait for its event, or give --blocking-writes complete"
                  ::formatted)
          .ifPresent(notes::add);
    }
    seen.hostMemoryCommand()
        .map(
            "`%s` is non-blocking and uses the host's memory; the host's own reads and writes are not checked, and only `weir shake` shows one that comes too soon"
                ::formatted)
        .ifPresent(notes::add);
  }

  private boolean diedInOpenCl(CheckedTrace trace) {
    return !layer.isHolding()
        && !trace.verdict().complete()
        && trace.isFrom(ProcessTrace.OPENCL_SOURCE);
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
}
