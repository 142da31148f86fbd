package dev.weir.run.shake;

import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.schedule.ScheduleLog;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gathers what a shake's runs did not see, hold back or keep. */
final class Coverage {
  private final Runner runner;

  /** By their text without its numbers, since each run has other processes and folders. */
  private final Map<String, String> warnings = new LinkedHashMap<>();

  private final Set<List<Object>> faults = new HashSet<>();
  private boolean idled;

  Coverage(Runner runner) {
    this.runner = runner;
  }

  /** Takes program order first. */
  void review(Trial trial) throws IOException {
    if (trial.did(ScheduleLog.Fact.UNHELD)) {
      warn("some commands could not be held back, and ran in whatever order the driver chose");
    }
    if (trial.did(ScheduleLog.Fact.OVERRAN)) {
      warn(
          "a command ran or was blocked for so long that others were let past it, so a schedule was not as planned");
    }
    if (!trial.did(ScheduleLog.Fact.HELD)) {
      warn("with seed " + trial.seed() + " the program gave no command, so nothing was shaken");
    }
    idled |= trial.did(ScheduleLog.Fact.IDLED);
    // Every shake asks for dumps, and `Shake` knows whether the user did.
    trial.outcome().warnings().stream()
        .filter(warning -> !warning.startsWith("no tensor was dumped"))
        .forEach(warning -> warn(nameOf(trial), warning));
    for (CheckedTrace trace : trial.outcome().traces()) {
      review(trial, trace);
    }
    for (int rank = 0; rank < runner.ranks(); rank++) {
      if (trial.outputBytes(rank) >= runner.outputLimit()) {
        warn("rank " + rank + "'s output reached --trace-limit, and the rest was not compared");
      }
    }
  }

  List<String> warnings() {
    return new ArrayList<>(warnings.values());
  }

  /** Whether a schedule let commands go that the host had not been seen to wait for. */
  boolean idled() {
    return idled;
  }

  private void review(Trial trial, CheckedTrace trace) {
    if (!trace.isFrom(ProcessTrace.SOURCE) && !trace.isFrom(ProcessTrace.OPENCL_SOURCE)) {
      warn("a process that uses neither Weir's runtime nor OpenCL was checked, and not shaken");
    } else if (trial.facts().stream()
        .noneMatch(fact -> Long.valueOf(fact.pid()).equals(trace.pid()))) {
      warn("process " + trace.pid() + " was checked, and not shaken; it must keep $WEIR_SHAKE");
    }
    for (Finding finding : trace.verdict().findings()) {
      if (!ScheduleSearch.canReverse(finding)
          && faults.add(List.of(finding.kind(), finding.call().site()))
          && trial.seed() != 0) {
        warn(
            "%s[%s] appears only under other schedules: %s"
                .formatted(finding.severity(), finding.kind(), ScheduleSearch.spell(finding)));
      }
    }
  }

  private static String nameOf(Trial trial) {
    return trial.seed() == 0 ? "" : "with seed " + trial.seed() + ", ";
  }

  private void warn(String warning) {
    warn("", warning);
  }

  private void warn(String prefix, String warning) {
    warnings.putIfAbsent(warning.replaceAll("\\S*[0-9]\\S*", "#"), prefix + warning);
  }
}
