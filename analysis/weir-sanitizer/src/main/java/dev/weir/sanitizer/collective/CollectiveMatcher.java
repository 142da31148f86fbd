package dev.weir.sanitizer.collective;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.deadlock.DeadlockFinder;
import dev.weir.sanitizer.collective.match.Job;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.mismatch.FindingTally;
import dev.weir.sanitizer.collective.mismatch.MismatchLog;
import dev.weir.sanitizer.collective.mismatch.RankFindings;
import dev.weir.sanitizer.collective.rank.CallInterner;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang;
import dev.weir.sanitizer.collective.result.RankState;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Matches the collectives, sends and receives of a run's processes, by the rules of {@code
 * docs/reference/formats/trace.md}.
 *
 * {@snippet :
 * var matcher = CollectiveMatcher.stored(Suppressions.NONE);
 * ProcessFeed feed = matcher.open("rank-0/trace.jsonl");
 * feed.accept(event, line);
 * feed.end(TraceEnding.WHOLE);
 * CollectiveResults results = matcher.finish();
 * }
 *
 * <p>It is thread-safe, and its results do not depend on how the processes' events interleave. It
 * keeps only the calls that some rank has yet to reach.
 */
public final class CollectiveMatcher {
  /**
   * A running job may have ranks that are never seen, such as those of another machine. Their peers
   * are matched without them once they are this many calls ahead.
   */
  private static final int MAX_LIVE_SKEW = 16_384;

  private final Suppressions suppressions;
  private final JobRegistry jobs;
  private final DeadlockFinder deadlocks;
  private final CallInterner interner = new CallInterner();
  private final List<ProcessTracker> trackers = new ArrayList<>();
  private Optional<Hang> hang = Optional.empty();
  private boolean hasChanged;
  private @Nullable CollectiveResults results;

  private CollectiveMatcher(
      Suppressions suppressions, Consumer<CollectiveFinding> onFirstSight, int maxSkew) {
    this.suppressions = suppressions;
    jobs = new JobRegistry(() -> new MismatchLog(suppressions, onFirstSight), maxSkew);
    deadlocks = new DeadlockFinder(jobs, suppressions);
  }

  /** A matcher for traces that may be read one after another. */
  public static CollectiveMatcher stored(Suppressions suppressions) {
    return new CollectiveMatcher(suppressions, _ -> {}, Integer.MAX_VALUE);
  }

  /**
   * A matcher for a running job.
   *
   * @param onFirstSight takes the first mismatch at each pair of source lines, once the ranks' next
   *     few calls have arrived. It is called with the matcher locked
   */
  public static CollectiveMatcher live(
      Suppressions suppressions, Consumer<CollectiveFinding> onFirstSight) {
    return new CollectiveMatcher(suppressions, onFirstSight, MAX_LIVE_SKEW);
  }

  /** Starts a process, whose trace findings call {@code trace}. */
  public ProcessFeed open(String trace) {
    return new Feed(new ProcessTracker(trace, jobs, interner));
  }

  private final class Feed implements ProcessFeed {
    private final ProcessTracker tracker;
    private boolean isListed;

    Feed(ProcessTracker tracker) {
      this.tracker = tracker;
    }

    @Override
    public void accept(TraceEvent event, long line) {
      if (event instanceof RankEvent rankEvent) {
        apply(
            () -> {
              if (!isListed) {
                isListed = true;
                trackers.add(tracker);
              }
              tracker.accept(rankEvent, line);
            });
      } else if (event instanceof TraceEvent.Header header) {
        apply(() -> tracker.accept(header));
      }
    }

    @Override
    public void end(TraceEnding ending) {
      apply(() -> tracker.end(ending));
    }

    private void apply(Runnable change) {
      synchronized (CollectiveMatcher.this) {
        if (results == null && !tracker.process().hasEnded()) {
          hasChanged = true;
          change.run();
        }
      }
    }
  }

  /** The ranks that are stuck now, if any are. It is computed again only after new events. */
  public synchronized Optional<Hang> hang() {
    if (hasChanged) {
      hasChanged = false;
      boolean isStalled = trackers.stream().anyMatch(each -> each.process().waits().isStalled());
      hang = isStalled ? deadlocks.hang(new RankOverview(trackers).processes()) : Optional.empty();
    }
    return hang;
  }

  /** Whether one rank has entered a collective that another, still running, has not. */
  public synchronized boolean awaitsRunningRank() {
    return jobs.groups().stream().anyMatch(ProcessGroup::awaitsRunningRank);
  }

  /** How far each rank has come. */
  public synchronized List<RankState> ranks() {
    return new RankOverview(trackers).states(new AwaitedCalls(jobs));
  }

  /**
   * Ends the run. A process that has not ended counts as killed. Later events are ignored, and
   * later calls return the same results.
   */
  public synchronized CollectiveResults finish() {
    if (results == null) {
      trackers.stream()
          .filter(tracker -> !tracker.process().hasEnded())
          .forEach(tracker -> tracker.end(TraceEnding.KILLED));
      jobs.seal();
      hasChanged = true;
      results = conclude();
    }
    return results;
  }

  private CollectiveResults conclude() {
    var summary = new RankOverview(trackers);
    Set<RankProcess> processes = summary.processes().keySet();
    DeadlockFinder.Outcome outcome = deadlocks.atEnd(processes);
    var found = new ArrayList<>(outcome.findings());
    long suppressed = 0;
    for (Job job : jobs.jobs()) {
      if (!job.isAmbiguous()) {
        found.addAll(job.context().mismatches().findings());
        suppressed += job.context().mismatches().suppressed();
      }
    }
    boolean hasErrors =
        found.stream()
            .anyMatch(each -> each.finding().severity() == Severity.ERROR && !isSuppressed(each));
    var report = new CoverageReport(jobs, processes, outcome.stuck(), hasErrors);
    found.addAll(report.warnings());
    trackers.stream().map(ProcessTracker::defect).filter(Objects::nonNull).forEach(found::add);
    var tally = new FindingTally();
    for (CollectiveFinding finding : found) {
      if (isSuppressed(finding)) {
        suppressed++;
      } else {
        tally.add(finding);
      }
    }
    List<CollectiveFinding> findings = tally.toList();
    return new CollectiveResults(
        findings, suppressed, ranks(), summary.lanes(findings), report.coverage());
  }

  private boolean isSuppressed(CollectiveFinding finding) {
    return RankFindings.isSuppressed(finding, suppressions);
  }
}
