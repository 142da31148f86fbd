package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.calls.TransferObservations;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.producer.TraceProducer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Composes the OpenCL layer's warnings and notes about the traces of a run that has ended. */
record OpenClRunDiagnostics(List<CheckedTrace> traces) {
  /** One warning for each reason why processes were not traced. */
  List<String> warnings(List<UntracedProcess> untraced) {
    // Weir's own driver traces itself on any loader.
    Set<Long> onRuntime =
        traces.stream()
            .filter(trace -> trace.producer() == TraceProducer.JAVA)
            .flatMap(trace -> Stream.ofNullable(trace.pid()))
            .collect(Collectors.toSet());
    var pidsByReason = new LinkedHashMap<String, List<Long>>();
    for (UntracedProcess process : untraced) {
      if (!process.byLoader() || !onRuntime.contains(process.pid())) {
        pidsByReason.computeIfAbsent(process.reason(), _ -> new ArrayList<>()).add(process.pid());
      }
    }
    var warnings = new ArrayList<String>();
    pidsByReason.forEach(
        (reason, pids) ->
            warnings.add(
                "the OpenCL calls of process %s%s were not checked, since %s"
                    .formatted(
                        pids.getFirst(),
                        pids.size() == 1 ? "" : " (and of " + (pids.size() - 1) + " more)",
                        reason)));
    return warnings;
  }

  /** Notes on transfers that outlast their calls. */
  List<String> hostNotes(TransferObservations observations) {
    var notes = new ArrayList<String>();
    if (commandsIn(Finding::assumed).stream().anyMatch(name -> name.startsWith("clEnqueueWrite"))) {
      observations
          .whyWritesAreIncomplete()
          .map(
              "a blocking write is assumed to go on after its call returns, since %s; before OpenCL 2.2 it only promises that the host's bytes can be reused. Wait for its event, or give --blocking-writes complete"
                  ::formatted)
          .ifPresent(notes::add);
    }
    observations
        .hostMemoryCommand()
        .map(
            "`%s` is non-blocking and uses the host's memory; the host's own reads and writes are not checked, and only `weir shake` shows one that comes too soon"
                ::formatted)
        .ifPresent(notes::add);
    return notes;
  }

  /** Notes on what is known, and what is guessed, of kernels' arguments. */
  List<String> kernelNotes(ArgumentAccessAnalysis analysis) {
    var notes = new ArrayList<>(analysis.unusedOverrides());
    notes.addAll(analysis.explainGuesses(commandsIn(Finding::assumed)));
    if (commandsIn(finding -> finding.kind() == FindingKind.RACE && !finding.assumed()).stream()
        .anyMatch(analysis::isKernel)) {
      notes.add(
          "a kernel counts as touching all of each buffer, and as writing it if any path does; where that is too much, give it a sub-buffer, or state its arguments with --kernel-args FILE");
    }
    return notes;
  }

  /** Whether a process died while the layer was recording it. */
  boolean hasIncompleteTrace() {
    return traces.stream()
        .anyMatch(trace -> !trace.verdict().complete() && trace.producer() == TraceProducer.OPENCL);
  }

  /** The names of the commands on either side of some findings. */
  private List<String> commandsIn(Predicate<Finding> filter) {
    return traces.stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(filter)
        .flatMap(
            finding -> Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())))
        .flatMap(call -> Stream.ofNullable(call.name()))
        .toList();
  }
}
