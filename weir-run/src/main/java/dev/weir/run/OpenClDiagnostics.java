package dev.weir.run;

import dev.weir.run.direction.Directions;
import dev.weir.run.opencl.Layer;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.process.ProcessTrace;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The warnings and notes about a run that only the OpenCL layer can give. */
record OpenClDiagnostics(Layer layer) {
  /** Adds to the warnings and notes of a run that has ended. */
  void review(Ending ending, List<CheckedTrace> traces, List<String> warnings, List<String> notes) {
    notes.addAll(layer.directions().unusedStatements());
    Directions directions = layer.directions();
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
        .map(why -> "if this is an OpenCL program, Weir's layer for those is not built: " + why);
  }

  private boolean diedInOpenCl(CheckedTrace trace) {
    TraceEvent.Header header = trace.verdict().header();
    return !layer.isHolding()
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
}
