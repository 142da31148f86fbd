package dev.weir.sanitizer.collective;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.sanitizer.collective.match.Job;
import dev.weir.sanitizer.collective.match.JobContext;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.mismatch.MismatchLog;
import dev.weir.sanitizer.collective.mismatch.RankFindings;
import dev.weir.sanitizer.collective.mismatch.RankPhrases;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.MatchCoverage;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.finding.Phrases;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says what a finished run left unmatched, and who waited for a rank that is not accused. */
final class CoverageReport {
  private static final int MAX_NOTES_OF_A_KIND = 8;

  private final List<CollectiveFinding> warnings = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private final Set<RankProcess> mentioned = new HashSet<>();
  private long calls;
  private long unmatched;

  /**
   * Describes a run.
   *
   * @param stuck the processes whose waits a finding explains
   * @param hasErrors whether it has an error, which explains why some ranks got further than others
   */
  CoverageReport(
      JobRegistry jobs, Set<RankProcess> processes, Set<RankProcess> stuck, boolean hasErrors) {
    noteWaits(new AwaitedCalls(jobs), processes, stuck);
    for (Job job : jobs.jobs()) {
      JobContext context = job.context();
      calls += context.entered();
      unmatched += context.entered() - (job.isAmbiguous() ? 0 : context.matched());
      if (job.isAmbiguous()) {
        warnOfDuplicates(job);
      } else {
        warnOfMissingRanks(job, processes.size() == 1);
        warnOfLateCalls(context);
        noteIncompleteTraces(job);
        noteOutOfStep(context.mismatches());
        if (!hasErrors) {
          noteRanksBehind(job);
        }
      }
    }
    if (unmatched > 0 && !hasErrors && warnings.isEmpty() && notes.isEmpty()) {
      notes.add(
          "some calls were not matched, such as a send or a receive whose other end is in no trace,"
              + " or a receive that raced with one from any source");
    }
  }

  List<CollectiveFinding> warnings() {
    return warnings;
  }

  MatchCoverage coverage() {
    return new MatchCoverage(calls, unmatched, notes.stream().distinct().toList());
  }

  private void addNotes(List<String> all) {
    notes.addAll(all.subList(0, Math.min(all.size(), MAX_NOTES_OF_A_KIND)));
    if (all.size() > MAX_NOTES_OF_A_KIND) {
      notes.add("and " + (all.size() - MAX_NOTES_OF_A_KIND) + " more like these");
    }
  }

  private void warn(Member at, String message, @Nullable String fix) {
    warnings.add(RankFindings.notMatched(at.process().trace(), at.joining().line(), message, fix));
  }

  private void warnOfDuplicates(Job job) {
    List<Member> duplicates = job.duplicates();
    warn(
        duplicates.getLast(),
        "%s and %s both claim to be rank %d of one job, so none of its collectives were matched"
            .formatted(
                duplicates.getFirst().process().trace(),
                duplicates.getLast().process().trace(),
                duplicates.getFirst().rank()),
        "check the traces of one job at a time");
  }

  private void warnOfMissingRanks(Job job, boolean isOnlyTrace) {
    var missing = new TreeSet<Integer>();
    var unjoined = new TreeSet<Integer>();
    Member first = null;
    for (ProcessGroup group : job.groups()) {
      Roster roster = group.roster();
      if (group.isUsed() && !roster.isFull()) {
        first = first == null ? roster.members().getFirst() : first;
        for (int rank : roster.group().ranks()) {
          if (roster.process(rank) == null) {
            missing.add(rank);
          } else if (roster.member(rank) == null && roster.isUnknown(rank)) {
            unjoined.add(rank);
          }
        }
      }
    }
    if (!unjoined.isEmpty()) {
      notes.add(
          "some groups are missing from the trace of %s, and were matched without it"
              .formatted(RankFormat.brief(unjoined)));
    }
    if (first == null || missing.isEmpty()) {
      return;
    }
    String message =
        "there is no trace of %s, so %s collectives were not matched"
            .formatted(RankFormat.brief(missing), missing.size() == 1 ? "its" : "their");
    if (isOnlyTrace) {
      notes.add(message);
    } else {
      warn(first, message, "check the traces of all the job's ranks together");
    }
  }

  private void warnOfLateCalls(JobContext context) {
    SortedMap<Integer, Member> lateMembers = context.lateMembers();
    if (!lateMembers.isEmpty()) {
      warn(
          lateMembers.firstEntry().getValue(),
          "some calls of %s were not matched, since they arrived more than %s after their peers'"
              .formatted(
                  RankFormat.brief(lateMembers.keySet()),
                  Units.groupedCount(context.maxSkew(), "call")),
          "run `weir check` on the run's directory, which matches stored traces at any distance");
    }
  }

  private void noteIncompleteTraces(Job job) {
    var cut = new TreeMap<Integer, Member>();
    var lost = new TreeSet<Integer>();
    for (ProcessGroup group : job.groups()) {
      for (Member member : group.roster().members()) {
        if (member.isLost() && member.process().isCut()) {
          cut.putIfAbsent(member.rank(), member);
        } else if (member.isLost()) {
          lost.add(member.rank());
        }
      }
    }
    if (!cut.isEmpty()) {
      warn(
          cut.firstEntry().getValue(),
          "the trace of %s is cut, so later collectives were not matched with it"
              .formatted(RankFormat.brief(cut.keySet())),
          null);
    }
    if (!lost.isEmpty()) {
      notes.add(
          "the trace of %s lacks some calls, so later ones on their groups were not matched"
              .formatted(RankFormat.brief(lost)));
    }
    List<Integer> partial =
        job.processes().entrySet().stream()
            .filter(each -> each.getValue().isPartial())
            .map(Map.Entry::getKey)
            .toList();
    if (!partial.isEmpty()) {
      notes.add(
          "the trace of %s starts after its first call, so earlier collectives were not matched,"
                  .formatted(RankFormat.brief(partial))
              + " and its sends and receives were not compared");
    }
  }

  private void noteOutOfStep(MismatchLog mismatches) {
    if (mismatches.hasOutOfStep()) {
      notes.add("later collectives of a group whose ranks fell out of step were not matched");
    }
    for (Mismatch mismatch : mismatches.suppressedOutOfStep()) {
      RankSide side = mismatch.finding().evidence().sides().getFirst();
      warnings.add(
          RankFindings.notMatched(
              side.trace(),
              side.call().line(),
              "a suppressed mismatch put the ranks out of step at %s, so the group's later calls were not matched"
                  .formatted(RankPhrases.place(side.call())),
              null));
    }
  }

  private record Wait(
      String name, String group, List<String> site, long seq, List<Integer> absent) {}

  private void noteWaits(AwaitedCalls awaited, Set<RankProcess> processes, Set<RankProcess> stuck) {
    var waiters = new LinkedHashMap<Wait, List<Integer>>();
    var examples = new HashMap<Wait, AwaitedCalls.Awaited>();
    for (RankProcess process : processes) {
      AwaitedCalls.Awaited each = stuck.contains(process) ? null : awaited.of(process).orElse(null);
      if (each != null && (!each.absent().isEmpty() || process.isSnapshot())) {
        CollectiveCall call = each.call().describe();
        var wait = new Wait(call.name(), call.group(), call.site(), call.seq(), each.absent());
        waiters.computeIfAbsent(wait, _ -> new ArrayList<>()).add(each.rank());
        examples.putIfAbsent(wait, each);
      }
    }
    var all = new ArrayList<String>();
    waiters.forEach(
        (wait, same) -> all.add(describe(same, Objects.requireNonNull(examples.get(wait)))));
    addNotes(all);
  }

  private String describe(List<Integer> waiters, AwaitedCalls.Awaited awaited) {
    CollectiveCall call = awaited.call().describe();
    String wait =
        "%s waited in %s%s (%s)"
            .formatted(
                RankFormat.brief(waiters),
                RankPhrases.quote(call),
                call.site().isEmpty() ? "" : " at " + RankPhrases.where(call),
                RankPhrases.place(call));
    if (awaited.absent().isEmpty()) {
      return wait + ", which had not completed although no rank is known to be missing from it";
    }
    awaited.absent().forEach(rank -> mentioned.add(awaited.roster().process(rank)));
    return wait + " for " + endings(awaited.roster(), awaited.absent());
  }

  private static String endings(Roster roster, List<Integer> ranks) {
    var byEnding = new TreeMap<String, List<Integer>>();
    ranks.forEach(
        rank -> byEnding.computeIfAbsent(ending(roster, rank), _ -> new ArrayList<>()).add(rank));
    return byEnding.entrySet().stream()
        .map(each -> RankFormat.brief(each.getValue()) + " (" + each.getKey() + ")")
        .collect(Collectors.joining(" and "));
  }

  private static String ending(Roster roster, int rank) {
    RankProcess process = roster.process(rank);
    if (process == null) {
      return "no trace";
    }
    return switch (process.status()) {
      case FAILED -> "ended with an error";
      case KILLED, RUNNING -> "killed or crashed";
      case CUT -> "trace cut";
      case ENDED -> "trace ended";
      case LEFT -> "left";
      case SNAPSHOT -> "not yet there in its snapshot";
    };
  }

  private void noteRanksBehind(Job job) {
    var all = new ArrayList<String>();
    for (ProcessGroup group : job.groups()) {
      long last = group.collectives().lastSeq();
      List<Integer> behind =
          group.roster().members().stream()
              .filter(member -> group.lastSeq(member) < last && !member.isLost())
              .filter(member -> !mentioned.contains(member.process()))
              .map(Member::rank)
              .toList();
      if (!behind.isEmpty()) {
        all.add(
            "the last collectives of group %s were not matched with %s"
                .formatted(
                    Phrases.brief(group.roster().group().label()),
                    endings(group.roster(), behind)));
      }
    }
    addNotes(all);
  }
}
