package dev.weir.results.flight;

import dev.weir.base.rank.RankFormat;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.flight.FlightCall.State;
import dev.weir.results.flight.JobProgress.Unfinished;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.MatchCoverage;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Says what a job's dumps do not show, and what Weir had to assume of them. */
final class JobRemarks {
  private static final int MAX_LISTED = 8;

  private final FlightJob job;
  private final Collection<RankCalls> ranks;
  private final JobProgress progress;
  private final Set<CoverageGap> gaps;
  private final List<String> notes = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  JobRemarks(
      FlightJob job, Collection<RankCalls> ranks, JobProgress progress, Set<CoverageGap> gaps) {
    this.job = job;
    this.ranks = ranks;
    this.progress = progress;
    this.gaps = gaps;
  }

  /** The matcher's results, with the notes and the warnings. */
  CheckResults addTo(CheckResults matched, SuppressionSet suppressions) {
    describeFiles();
    describeCoverage();
    if (matched.count(Severity.ERROR) == 0) {
      describeUnfinishedCalls();
    } else if (hasDeadlock(matched)) {
      describeDoubt();
    }
    List<CheckedTrace> traces =
        matched.traces().stream().map(trace -> namingFiles(trace, suppressions)).toList();
    List<CollectiveSummary> summaries =
        matched.collectives().stream().map(this::withNotes).toList();
    return CheckResults.combine(
        List.of(matched.withCollectives(traces, summaries), CheckResults.ofWarnings(warnings)));
  }

  private void describeFiles() {
    if (!job.placeholders.isEmpty()) {
      notes.add(
          "neither the dumps nor their names give every rank, so these numbers only stand for files: "
              + filesOf(job.placeholders)
              + "; put `rank` and the number in each file's name");
    }
    if (!job.superseded.isEmpty()) {
      notes.add(
          "left out for a later or fuller dump of the same process: "
              + list(job.superseded.stream().map(dump -> dump.file.toString()).toList()));
    }
    List<String> empty =
        ranks.stream()
            .map(RankCalls::dump)
            .filter(dump -> dump.calls.isEmpty() && !dump.whole)
            .map(dump -> dump.file.toString())
            .toList();
    if (!empty.isEmpty()) {
      warnings.add(
          "no call is recorded in %s, so none is checked; dump all entries, and not only the active ones"
              .formatted(list(empty)));
    }
  }

  private void describeCoverage() {
    boolean gloo = job.backend().equals("gloo");
    notes.add(
        "Flight Recorder does not record a call's reduction or root, %sor an all-to-all's splits, so those are not compared"
            .formatted(gloo ? "gloo's sends and receives, " : ""));
    if (ranks.stream().flatMap(rank -> rank.groups().values().stream()).anyMatch(g -> g.inferred)) {
      notes.add(
          "the dumps do not list every group's members, so a member that has no dump, or that never used the group, is not missed");
    }
    if (job.dumps.values().stream().noneMatch(FlightDump::hasSites)) {
      notes.add(
          "the dumps have no call stacks; the pickle form has them, and the JSON form does not");
    }
    gaps.forEach(gap -> warnings.add("in " + place() + ", " + gap.message));
  }

  private void describeUnfinishedCalls() {
    if (!progress.earlyRanks.isEmpty()) {
      notes.add(
          "other ranks went on past the last call of %s, so those dumps are taken to be earlier ones; if the job failed, look there first"
              .formatted(RankFormat.format(progress.earlyRanks)));
    }
    List<String> alone =
        progress.runnable.stream()
            .filter(
                call -> call.placed().group().inferred && call.placed().group().members.size() == 1)
            .map(call -> describe(List.of(call)))
            .toList();
    if (!alone.isEmpty()) {
      warnings.add(
          list(alone)
              + ", and no other dump has a call in %s; look for a rank whose dump is missing"
                  .formatted(alone.size() == 1 ? "its group" : "their groups"));
    } else if (!progress.runnable.isEmpty()) {
      if (progress.runnable.getFirst().state() == State.TIMED_OUT) {
        warnings.add(
            describe(progress.runnable)
                + " in time, although every rank had entered it; compare its root and reduction, and check the network and the devices");
      } else {
        notes.add(
            describe(progress.runnable)
                + ", which every rank had entered; if the job hung there, compare its root and reduction, and check the network and the devices");
      }
      return;
    }
    List<Unfinished> waiting =
        progress.blocked.stream().filter(call -> call.state() != State.UNCONFIRMED).toList();
    if (!waiting.isEmpty()) {
      boolean timedOut = waiting.stream().anyMatch(call -> call.state().isOverdue());
      (timedOut ? warnings : notes).add(describe(waiting) + (timedOut ? " in time" : " yet"));
    }
  }

  private void describeDoubt() {
    if (progress.blocked.stream().allMatch(call -> call.state() == State.UNCONFIRMED)) {
      notes.add(
          "gloo does not record whether a call failed, so the last calls are taken to have; if the job was healthy, the absent rank's dump is only an earlier one");
    } else if (progress.blocked.stream().noneMatch(call -> call.state().isOverdue())) {
      notes.add(
          "the dumps do not show that the calls timed out; if the job was still running, the absent rank may only have been slow");
    }
  }

  /** Such as {@code ranks 0, 2 had not completed all_reduce in group default at train.py:9}. */
  private static String describe(List<Unfinished> calls) {
    RankCalls.PlacedCall first = calls.getFirst().placed();
    List<Integer> inIt =
        calls.stream()
            .filter(call -> call.placed().group().equals(first.group()))
            .filter(call -> Objects.equals(call.placed().channel(), first.channel()))
            .filter(call -> call.placed().ordinal() == first.ordinal())
            .filter(call -> call.placed().kind() == first.kind())
            .map(Unfinished::rank)
            .toList();
    FlightOperation operation = first.call().operation();
    return "%s had not completed %s %s in group %s%s"
        .formatted(
            RankFormat.format(inIt),
            operation.name(),
            first.peer() == null ? "#" + first.ordinal() : "with rank " + first.peer(),
            first.group().name,
            operation.site().isEmpty() ? "" : " at " + operation.site().getFirst());
  }

  /** Adds to each finding the files that its ranks stand for, where those ranks are not known. */
  private CheckedTrace namingFiles(CheckedTrace trace, SuppressionSet suppressions) {
    if (job.placeholders.isEmpty()) {
      return trace;
    }
    var findings = new LinkedHashMap<Finding, CollectiveEvidence>();
    trace
        .collectives()
        .findings()
        .forEach((finding, evidence) -> findings.put(namingFiles(finding, evidence), evidence));
    return trace.withoutMatch().withMatch(findings, trace.collectives().suppressed(), suppressions);
  }

  private Finding namingFiles(Finding finding, CollectiveEvidence evidence) {
    List<Integer> unknown =
        evidence.sides().stream()
            .sorted(Comparator.comparingInt(side -> side.ranks().size()))
            .flatMap(side -> side.ranks().stream())
            .filter(job.placeholders::contains)
            .distinct()
            .toList();
    return unknown.isEmpty()
        ? finding
        : new Finding(
            finding.kind(),
            finding.severity(),
            finding.assumed(),
            finding.message() + " (the true ranks are unknown: " + filesOf(unknown) + ")",
            finding.call(),
            finding.other(),
            finding.buffer(),
            finding.range(),
            finding.allocation(),
            finding.fix(),
            finding.count());
  }

  private CollectiveSummary withNotes(CollectiveSummary summary) {
    MatchCoverage coverage = summary.coverage();
    List<String> all = Stream.concat(coverage.notes().stream(), notes.stream()).toList();
    return new CollectiveSummary(
        new MatchCoverage(coverage.calls(), coverage.unmatched(), all),
        summary.ranks(),
        summary.lanes());
  }

  private static boolean hasDeadlock(CheckResults results) {
    return results.traces().stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .anyMatch(finding -> finding.kind() == FindingKind.DEADLOCK);
  }

  private String place() {
    return "the job of " + job.dumps.firstEntry().getValue().file;
  }

  private String filesOf(Collection<Integer> some) {
    return list(
        some.stream()
            .map(rank -> "rank " + rank + " is " + Objects.requireNonNull(job.dumps.get(rank)).file)
            .toList());
  }

  private static String list(List<String> items) {
    String more = items.size() > MAX_LISTED ? ", and " + (items.size() - MAX_LISTED) + " more" : "";
    return items.stream().limit(MAX_LISTED).collect(Collectors.joining(", ", "", more));
  }
}
