package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.base.rank.RankFormat;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.DriftCheck;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.finding.Findings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reaches the verdict on a run directory: what the run itself found, less what further suppression
 * rules silence. Every command that judges a stored run does so here.
 *
 * <p>One finding may count occurrences on several buffers, of which a rule silences only some. So a
 * trace that is stored whole is checked again. The recorded findings are used for any other trace.
 * {@link StoredCollectives} does the same for the matching of the ranks' collectives.
 */
public final class StoredRun {
  private final Path root;
  private final RunInfo info;
  private final SuppressionSet furtherRules;
  private final List<CheckedTrace> traces = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private @Nullable NonFiniteTensors nonFiniteDumps;
  private List<CollectiveSummary> summaries = List.of();
  private List<RankStack> stacks = List.of();

  private StoredRun(Path root, RunInfo info, SuppressionSet furtherRules) {
    this.root = root;
    this.info = info;
    this.furtherRules = furtherRules;
  }

  /** Checks a run again, under its own suppression rules and {@code furtherRules}. */
  public static StoredRun check(Path root, RunInfo info, SuppressionSet furtherRules)
      throws IOException {
    var run = new StoredRun(root, info, furtherRules);
    var recordedFiles = new HashSet<String>();
    List<CheckedTrace> allRecorded = run.readRecorded();
    List<CheckedTrace> recordedTraces =
        allRecorded.stream().filter(each -> !each.isDump()).toList();
    var collectives =
        new StoredCollectives(
            recordedTraces, run.summaries, run.rulesOf(recordedTraces), furtherRules);
    for (CheckedTrace recorded : recordedTraces) {
      recordedFiles.add(recorded.file());
      run.traces.add(run.checkAgain(recorded.withoutMatch(), collectives));
    }
    for (TraceFiles.StoredTrace stored : TraceFiles.in(root)) {
      if (stored.rank() == null) {
        run.notes.add(
            stored.file() + " is not part of the run, and is checked only if it is named");
      } else if (!recordedFiles.contains(stored.file().toString())) {
        run.checkUnrecorded(stored, collectives);
      }
    }
    CheckResults matched = collectives.addTo(run.traces);
    run.traces.clear();
    run.traces.addAll(matched.traces());
    run.warnings.addAll(matched.warnings());
    run.summaries = matched.collectives();
    run.checkReplicas(allRecorded);
    return run;
  }

  /** Trusts what a run that has just ended recorded, which saves reading its traces. */
  public static StoredRun asRecorded(Path root, RunInfo info) throws IOException {
    var run = new StoredRun(root, info, SuppressionSet.NONE);
    run.traces.addAll(run.readRecorded());
    return run;
  }

  /** The verdict. */
  public CheckResults results() {
    return new CheckResults(
        traces, warnings, unreadable, failures(), nonFiniteDumps, summaries, stacks);
  }

  /** What else the user should know. */
  public List<String> notes() {
    return notes;
  }

  private List<String> failures() {
    if (info.succeeded()) {
      return List.of();
    }
    return List.of(
        info.exitedByItself()
            ? "the program of " + root + " failed with exit code " + info.exitCode()
            : root + " did not come to its end; its status is " + info.status());
  }

  private List<CheckedTrace> readRecorded() throws IOException {
    List<Integer> unfinished = SharedRun.unfinishedRanks(root, info);
    if (!unfinished.isEmpty()) {
      warnings.add(root + " has no end of " + RankFormat.format(unfinished));
    }
    Optional<CheckResults> recorded;
    try {
      recorded = FindingsFile.read(root);
      if (info.job() != null && !info.succeeded()) {
        stacks = SharedRun.storedStacks(root);
      }
    } catch (IOException malformed) {
      unreadable.add(FailureMessages.describe(malformed));
      return List.of();
    }
    if (recorded.isEmpty()) {
      warnings.add(
          "%s has no %s, so only its stored traces are checked"
              .formatted(root, RunLayout.FINDINGS));
      return List.of();
    }
    warnings.addAll(recorded.get().warnings());
    unreadable.addAll(recorded.get().unreadable());
    nonFiniteDumps = recorded.get().nonFiniteDumps();
    summaries = recorded.get().collectives();
    stacks = Stream.concat(recorded.get().stacks().stream(), stacks.stream()).distinct().toList();
    return recorded.get().traces();
  }

  /** The rules that some traces were checked with, and the further rules. */
  private SuppressionSet rulesOf(List<CheckedTrace> recorded) throws IOException {
    List<String> lines =
        recorded.stream().map(CheckedTrace::rules).distinct().flatMap(List::stream).toList();
    return SuppressionSet.parse(
            String.join("\n", lines), root.resolve(RunLayout.FINDINGS) + ": field `suppressions`")
        .and(furtherRules);
  }

  private CheckedTrace checkAgain(CheckedTrace recorded, StoredCollectives collectives)
      throws IOException {
    SuppressionSet rules = rulesOf(List.of(recorded));
    Path file = Path.of(recorded.file());
    // Runs of version 0.1.0 do not record their rules.
    boolean rulesUnknown = recorded.verdict().suppressed() > 0 && recorded.rules().isEmpty();
    if (!recorded.stored() || rulesUnknown) {
      collectives.addStoredPart(recorded);
      return withoutSuppressed(recorded, rules);
    }
    if (!Files.exists(file)) {
      warnings.add(file + " is missing; its findings are those that the run recorded");
      return withoutSuppressed(recorded, rules);
    }
    TraceCheck check = collectives.check(file, rules);
    CheckedTrace fresh = check.result(recorded.rank());
    if (!recorded.stoppedEarly()) {
      check.failure().ifPresent(unreadable::add);
    }
    if (check.wasCut()) {
      return withoutSuppressed(recorded.partlyStored(), rules);
    }
    long addedEvents = fresh.verdict().events() - recorded.verdict().events();
    // If the run's own check stopped early, its verdict stands even though this one got further.
    if (addedEvents == 0 || (addedEvents > 0 && !recorded.stoppedEarly())) {
      collectives.markWhole(recorded);
      return fresh;
    }
    if (!recorded.stoppedEarly() && !fresh.stoppedEarly()) {
      warnings.add(file + " has lost events; its findings are those that the run recorded");
    }
    return withoutSuppressed(recorded, rules);
  }

  /** What the run recorded stands, since its dump may have been deleted to save space. */
  private void checkReplicas(List<CheckedTrace> recorded) throws IOException {
    SuppressionSet rules = rulesOf(recorded);
    List<CheckedTrace> dumps = recorded.stream().filter(CheckedTrace::isDump).toList();
    for (CheckedTrace dump : dumps) {
      List<Finding> kept =
          dump.verdict().findings().stream()
              .filter(each -> !furtherRules.matchesFirstOccurrence(each))
              .toList();
      traces.add(dump.withFindings(kept).checkedWith(rules));
    }
    if (dumps.isEmpty()) {
      CheckResults drifts = DriftCheck.of(root, rules);
      traces.addAll(drifts.traces());
      warnings.addAll(drifts.warnings());
    }
  }

  private void checkUnrecorded(TraceFiles.StoredTrace stored, StoredCollectives collectives) {
    TraceCheck check = collectives.check(stored.file(), furtherRules);
    if (!check.isEmpty()) {
      traces.add(check.result(stored.rank()));
      check.failure().ifPresent(unreadable::add);
    }
  }

  private CheckedTrace withoutSuppressed(CheckedTrace recorded, SuppressionSet allRules) {
    List<Finding> kept =
        Findings.withoutSuppressed(recorded.verdict().findings(), furtherRules.rules());
    if (kept.stream().anyMatch(furtherRules::matchesFirstOccurrence)) {
      notes.add(
          recorded.file()
              + " cannot be checked again, so a finding is kept where a rule may match only part of it; give the rule to `weir run`");
    }
    return recorded.withFindings(kept).checkedWith(allRules);
  }
}
