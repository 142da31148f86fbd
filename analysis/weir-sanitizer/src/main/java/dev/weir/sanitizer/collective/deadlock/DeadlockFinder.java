package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.match.CallSequence;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.match.SequenceView;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.mismatch.MismatchLog;
import dev.weir.sanitizer.collective.mismatch.RankFindings;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.Hang;
import dev.weir.sanitizer.collective.result.Hang.Certainty;
import dev.weir.sanitizer.finding.SourcePair;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the deadlocks of a run, while it runs and when it has ended. */
public final class DeadlockFinder {
  private final JobRegistry jobs;
  private final Suppressions suppressions;

  /** A finder for the jobs of a run. */
  public DeadlockFinder(JobRegistry jobs, Suppressions suppressions) {
    this.jobs = jobs;
    this.suppressions = suppressions;
  }

  /** The processes that are stuck now, given with their ranks, if any of them is still running. */
  public Optional<Hang> hang(Map<RankProcess, Integer> processes) {

    Optional<Hang> possible = hang(processes, Certainty.POSSIBLE);
    return possible.isEmpty()
        ? possible
        : hang(processes, Certainty.CERTAIN)
            .or(
                () ->
                    nobodyRuns(processes.keySet())
                        ? hang(processes, Certainty.UNLESS_BUFFERED)
                        : Optional.empty())
            .or(() -> possible);
  }

  /**
   * Whether every rank is known to have ended or to be waiting. A cycle that buffering has long
   * since broken looks like a deadlock while its ranks wait for a slow one, which may be on another
   * machine.
   */
  private boolean nobodyRuns(Set<RankProcess> processes) {
    return processes.stream()
            .allMatch(each -> each.hasEnded() || !BlockedThreads.of(each, false, false).isEmpty())
        && jobs.groups().stream().allMatch(group -> group.roster().isTraced());
  }

  private Optional<Hang> hang(Map<RankProcess, Integer> processes, Certainty certainty) {
    var graph =
        new WaitGraph(
            jobs,
            process -> BlockedThreads.of(process, certainty != Certainty.POSSIBLE, false),
            certainty != Certainty.CERTAIN);
    List<RankProcess> running =
        processes.keySet().stream().filter(process -> !process.hasEnded()).toList();
    List<WaitNode> stuck = stuck(graph, running.stream().map(graph::progress).toList());
    var extractor = new DeadlockExtractor(stuck);
    Map<RankProcess, MismatchLog.Onset> onsets = onsets();
    var findings = new LinkedHashMap<SourcePair, CollectiveFinding>();
    Stream.concat(
            extractor.mismatches().stream().map(Mismatch::finding),
            extractor.deadlocks().stream()
                .map(
                    deadlock ->
                        MismatchLog.earlierCause(deadlock.calls(), onsets)
                            .map(Mismatch::finding)
                            .orElseGet(() -> DeadlockWording.describe(deadlock))))
        .filter(finding -> !RankFindings.isSuppressed(finding, suppressions))
        .forEach(finding -> findings.putIfAbsent(SourcePair.of(finding.finding()), finding));
    List<Integer> ranks = processesOf(stuck).stream().map(processes::get).sorted().toList();
    return findings.isEmpty()
        ? Optional.empty()
        : Optional.of(new Hang(certainty, ranks, List.copyOf(findings.values())));
  }

  /**
   * The deadlocks that a run ended in.
   *
   * @param findings those that do not follow from a mismatch
   * @param stuck the processes whose waits a deadlock or a mismatch explains
   */
  public record Outcome(List<CollectiveFinding> findings, Set<RankProcess> stuck) {}

  /** Finds the deadlocks of a run whose processes have all ended. */
  public Outcome atEnd(Collection<RankProcess> processes) {
    // A stall that has ended, or a call that nobody waited for, counts only if it cannot have
    // completed on any backend.
    var lenient = new WaitGraph(jobs, process -> BlockedThreads.of(process, false, true), false);
    var lenientRoots = new ArrayList<>(processes.stream().map(lenient::progress).toList());
    for (ProcessGroup group : jobs.groups()) {
      for (CallSequence sequence : group.sequences()) {
        // A snapshot's stall lists all its incomplete calls, so the others have completed.
        sequence.blockedSlot().stream()
            .filter(each -> !each.process().isSnapshot())
            .forEach(each -> lenientRoots.add(completion(lenient, each)));
      }
    }
    List<WaitNode> certain = stuck(lenient, lenientRoots);
    Set<RankProcess> neverResumed = processesOf(certain);

    var graph =
        new WaitGraph(
            jobs,
            process -> BlockedThreads.of(process, false, neverResumed.contains(process)),
            true);
    var roots = new ArrayList<>(processes.stream().map(graph::progress).toList());
    for (WaitNode node : certain) {
      if (node.participant != null) {
        roots.add(completion(graph, node.participant));
      }
    }
    for (ProcessGroup group : jobs.groups()) {
      for (CallSequence sequence : group.sequences()) {
        abandoned(graph, sequence).forEach(each -> roots.add(completion(graph, each)));
      }
    }
    List<WaitNode> stuck = stuck(graph, roots);
    Map<RankProcess, MismatchLog.Onset> onsets = onsets();
    return new Outcome(
        new DeadlockExtractor(stuck)
            .deadlocks().stream()
                .filter(deadlock -> MismatchLog.earlierCause(deadlock.calls(), onsets).isEmpty())
                .map(DeadlockWording::describe)
                .toList(),
        processesOf(stuck));
  }

  /**
   * The first calls of a sequence that a rank left without entering. A receive is not among them,
   * since a program may leave one open.
   */
  private static List<Participant> abandoned(WaitGraph graph, CallSequence sequence) {
    long entered = Long.MAX_VALUE;
    for (int index = 0; index < sequence.ranks().size(); index++) {
      if (sequence.roster().hasLeftCleanly(sequence.ranks().get(index))) {
        entered = Math.min(entered, sequence.lastSeq(index));
      }
    }
    if (entered >= sequence.lastSeq()) {
      return List.of();
    }
    SequenceView view = graph.view(sequence);
    return view.slot(view.after(entered)).stream()
        .filter(each -> each.call().kind() != Kind.RECEIVE)
        .toList();
  }

  private static WaitNode completion(WaitGraph graph, Participant participant) {
    return graph.completion(participant.process(), participant.call().number());
  }

  private static List<WaitNode> stuck(WaitGraph graph, List<WaitNode> roots) {
    graph.solve();
    return roots.stream().filter(node -> !node.isPossible).toList();
  }

  private static Set<RankProcess> processesOf(List<WaitNode> nodes) {
    var processes = new HashSet<RankProcess>();
    for (WaitNode node : nodes) {
      if (node.goal instanceof WaitNode.Progress(RankProcess process)) {
        processes.add(process);
      }
    }
    return processes;
  }

  private Map<RankProcess, MismatchLog.Onset> onsets() {
    var onsets = new HashMap<RankProcess, MismatchLog.Onset>();
    jobs.jobs().stream()
        .filter(job -> !job.isAmbiguous())
        .forEach(job -> onsets.putAll(job.context().mismatches().onsets()));
    return onsets;
  }
}
