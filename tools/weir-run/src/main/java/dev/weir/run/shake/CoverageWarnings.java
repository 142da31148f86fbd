package dev.weir.run.shake;

import dev.weir.intercept.HookSet;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.RunWarning;
import dev.weir.results.shake.ReversibleFindings;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.schedule.ScheduleLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Collects warnings about what a shake's runs could not trace, hold back or store. */
final class CoverageWarnings {
  /** A finding that no schedule can reverse, as far as that is the same in every run. */
  private record FaultSite(FindingKind kind, List<String> site) {}

  private final TrialRunner runner;
  private final HookSet hooks;

  /** Keyed by their text without its numbers, since each run has other processes and folders. */
  private final Map<String, String> warnings = new LinkedHashMap<>();

  private final Set<FaultSite> faults = new HashSet<>();
  private boolean releasedWhileIdle;

  CoverageWarnings(TrialRunner runner, HookSet hooks) {
    this.hooks = hooks;
    this.runner = runner;
  }

  /** Looks at one run. Program order must come first. */
  void review(Trial trial) throws IOException {
    if (trial.logged(ScheduleLog.Fact.UNHELD)) {
      warn("some commands could not be held back, and ran in whatever order the driver chose");
    }
    if (trial.logged(ScheduleLog.Fact.OVERRAN)) {
      warn(
          "a command ran or was blocked for so long that others were let past it, so a schedule was not as planned");
    }
    if (!trial.logged(ScheduleLog.Fact.HELD)) {
      warn("with seed " + trial.seed() + " the program enqueued no command, so nothing was shaken");
    }
    releasedWhileIdle |= trial.logged(ScheduleLog.Fact.IDLED);
    // Every shake asks for dumps, and only the search knows whether the user did too.
    trial.outcome().warnings().stream()
        .filter(warning -> warning.topic() != RunWarning.Topic.NOTHING_DUMPED)
        .forEach(warning -> warn(seedPrefix(trial), warning.message()));
    for (CheckedTrace trace : trial.outcome().traces()) {
      review(trial, trace);
    }
    for (int rank = 0; rank < runner.ranks(); rank++) {
      if (trial.outputBytes(rank) >= runner.outputLimit()) {
        warn("rank " + rank + "'s output reached --trace-limit, and the rest was not compared");
      }
    }
  }

  /** A finding's message and its innermost line, for a warning. */
  static String describe(Finding finding) {
    List<String> site = finding.call().site();
    return finding.message() + (site.isEmpty() ? "" : " (" + site.getFirst() + ")");
  }

  List<String> warnings() {
    return new ArrayList<>(warnings.values());
  }

  /** Whether a schedule released commands that the host had not been seen to wait for. */
  boolean releasedWhileIdle() {
    return releasedWhileIdle;
  }

  private void review(Trial trial, CheckedTrace trace) {
    if (!hooks.canShake(trace)) {
      warn(hooks.notShakenWarning());
    } else if (mayHaveCommands(trace)
        && trial.log().stream().noneMatch(entry -> Long.valueOf(entry.pid()).equals(trace.pid()))) {
      warn("process " + trace.pid() + " was checked, and not shaken; it must keep $WEIR_SHAKE");
    }
    for (Finding finding : trace.verdict().findings()) {
      if (!ReversibleFindings.includes(finding)
          && faults.add(new FaultSite(finding.kind(), finding.call().site()))
          && trial.seed() != 0) {
        warn(
            "%s[%s] appears only under other schedules: %s"
                .formatted(finding.severity(), finding.kind(), describe(finding)));
      }
    }
  }

  /** A launcher such as torchrun leaves a trace that has only a start and an end. */
  private static boolean mayHaveCommands(CheckedTrace trace) {
    return trace.hasWork() || !trace.verdict().complete();
  }

  private static String seedPrefix(Trial trial) {
    return trial.seed() == 0 ? "" : "with seed " + trial.seed() + ", ";
  }

  private void warn(String warning) {
    warn("", warning);
  }

  private void warn(String prefix, String warning) {
    warnings.putIfAbsent(warning.replaceAll("\\S*[0-9]\\S*", "#"), prefix + warning);
  }
}
