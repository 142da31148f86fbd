package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.base.rank.RankFormat;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.SourcePair;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The verdict on a run directory: what the run itself said, less what further suppressions silence.
 * Every command that judges a stored run does so here.
 *
 * <p>A finding may stand for sightings on several buffers, of which a rule silences only some. So a
 * trace that is stored whole is checked again, and the recorded findings serve where it is not.
 */
public final class StoredRun {
  private final Path root;
  private final RunInfo info;
  private final Suppressions further;
  private final List<CheckedTrace> traces = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  private StoredRun(Path root, RunInfo info, Suppressions further) {
    this.root = root;
    this.info = info;
    this.further = further;
  }

  /** Judges a run, under its own suppressions and {@code further} ones. */
  public static StoredRun check(Path root, RunInfo info, Suppressions further) throws IOException {
    var run = new StoredRun(root, info, further);
    var recordedFiles = new HashSet<String>();
    for (CheckedTrace recorded : run.readRecord()) {
      recordedFiles.add(recorded.file());
      run.traces.add(run.checkAgain(recorded));
    }
    for (TraceFiles.StoredTrace stored : TraceFiles.in(root)) {
      if (stored.rank() == null) {
        run.notes.add(stored.file() + " is no part of the run, and is checked only if it is named");
      } else if (!recordedFiles.contains(stored.file().toString())) {
        run.checkUnrecorded(stored);
      }
    }
    return run;
  }

  /** Takes a run that has just ended at its word, which spares reading its traces. */
  public static StoredRun asRecorded(Path root, RunInfo info) throws IOException {
    var run = new StoredRun(root, info, Suppressions.NONE);
    run.traces.addAll(run.readRecord());
    return run;
  }

  /** One for each process that sent an event. */
  public List<CheckedTrace> traces() {
    return traces;
  }

  /** Why a clean verdict would say less than it seems to. */
  public List<String> warnings() {
    return warnings;
  }

  /** Why each trace that could not be checked to its end could not. */
  public List<String> unreadable() {
    return unreadable;
  }

  /** What else the user should know. */
  public List<String> notes() {
    return notes;
  }

  /** How its program failed, if it did. */
  public Optional<String> failure() {
    if (info.succeeded()) {
      return Optional.empty();
    }
    return Optional.of(
        info.exitedByItself()
            ? "the program of " + root + " failed with exit code " + info.exitCode()
            : root + " did not come to its end; its status is " + info.status());
  }

  private List<CheckedTrace> readRecord() throws IOException {
    List<Integer> unended = SharedRun.unended(root, info);
    if (!unended.isEmpty()) {
      warnings.add(root + " has no end of " + RankFormat.format(unended));
    }
    Optional<FindingsFile> record;
    try {
      record = FindingsFile.read(root);
    } catch (IOException broken) {
      unreadable.add(FailureMessages.describe(broken));
      return List.of();
    }
    if (record.isEmpty()) {
      warnings.add(
          "%s has no %s, so only its stored traces are checked"
              .formatted(root, RunLayout.FINDINGS));
      return List.of();
    }
    warnings.addAll(record.get().warnings());
    unreadable.addAll(record.get().unreadable());
    return record.get().traces();
  }

  private CheckedTrace checkAgain(CheckedTrace recorded) throws IOException {
    Suppressions rules = rulesOf(recorded).and(further);
    Path file = Path.of(recorded.file());
    // The first release's runs do not keep their rules.
    if (!recorded.stored() || (recorded.verdict().suppressed() > 0 && recorded.rules().isEmpty())) {
      return withoutSuppressed(recorded, rules);
    }
    if (!Files.exists(file)) {
      warnings.add(file + " is missing; its findings are those that the run recorded");
      return withoutSuppressed(recorded, rules);
    }
    TraceCheck check = TraceCheck.of(file, rules);
    CheckedTrace fresh = check.result(recorded.rank());
    boolean known = unreadable.stream().anyMatch(message -> message.contains(recorded.file()));
    check.failure().filter(_ -> !known).ifPresent(unreadable::add);
    if (fresh.verdict().findings().stream().anyMatch(TraceStore::isCutMarker)) {
      return withoutSuppressed(recorded.partlyStored(), rules);
    }
    long gained = fresh.verdict().events() - recorded.verdict().events();
    // Where the run's own check stopped early, its verdict stands, though this one got further.
    if (gained == 0 || (gained > 0 && !known)) {
      return fresh;
    }
    if (!known && check.failure().isEmpty()) {
      warnings.add(file + " has lost events; its findings are those that the run recorded");
    }
    return withoutSuppressed(recorded, rules);
  }

  private void checkUnrecorded(TraceFiles.StoredTrace stored) {
    TraceCheck check = TraceCheck.of(stored.file(), further);
    if (!check.isEmpty()) {
      traces.add(check.result(stored.rank()));
      check.failure().ifPresent(unreadable::add);
    }
  }

  private Suppressions rulesOf(CheckedTrace recorded) throws IOException {
    try {
      return Suppressions.parse(
          String.join("\n", recorded.rules()),
          root.resolve(RunLayout.FINDINGS) + ": field `suppressions`");
    } catch (IllegalArgumentException broken) {
      throw new IOException(broken.getMessage(), broken);
    }
  }

  /** Drops a recorded finding only where a rule is sure to match every sighting that it counts. */
  private CheckedTrace withoutSuppressed(CheckedTrace recorded, Suppressions rules) {
    List<Finding> findings = recorded.verdict().findings();
    Map<SourcePair, Long> listed =
        findings.stream().collect(Collectors.groupingBy(SourcePair::of, Collectors.counting()));
    var kept = new ArrayList<Finding>();
    boolean unsure = false;
    for (Finding each : findings) {
      boolean capped = listed.getOrDefault(SourcePair.of(each), 0L) > SourcePair.MAX_LISTED;
      Call other = each.other();
      boolean sited = !each.call().site().isEmpty() || (other != null && !other.site().isEmpty());
      if (findings.size() > Findings.MAX_LISTED
          || !further.matches(
              each.kind(),
              commonPart(each.call(), capped),
              other == null ? null : commonPart(other, capped),
              sited || capped ? null : each.buffer())) {
        kept.add(each);
        unsure |= further.matches(each.kind(), each.call(), other, each.buffer());
      }
    }
    if (unsure) {
      notes.add(
          recorded.file()
              + " cannot be checked again, so a finding is kept where a rule may match only part of it; give the rule to `weir run`");
    }
    return recorded.withFindings(kept).checkedWith(rules);
  }

  /** What every sighting that a finding counts has in common with this side of it. */
  private static Call commonPart(Call call, boolean capped) {
    List<String> site = call.site();
    String name = site.isEmpty() ? call.name() : null;
    return new Call(
        call.action(),
        call.line(),
        call.firstLine(),
        name,
        call.stream(),
        capped && !site.isEmpty() ? site.subList(0, 1) : site);
  }
}
