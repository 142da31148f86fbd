package dev.weir.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.collective.result.Hang;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Matches the collectives of a run's processes as they arrive, and decides when a hang is to end
 * the run. Any thread may start a check; only the thread that watches the run does the rest.
 */
final class LiveMatch {
  /** A hang that may yet end is announced once it has stayed the same for this long. */
  private static final Duration POSSIBLE_HANG_DELAY = Duration.ofSeconds(5);

  private static final int MAX_PROCESSES_LISTED = 16;

  private final SuppressionSet suppressions;
  private final boolean keepsDeadlocked;
  private final LiveNotices notices;
  private final @Nullable CollectiveCheck collectives;
  private final Map<String, Long> pidByTrace = new ConcurrentHashMap<>();
  private @Nullable Hang hang;
  private Duration hangSince = Duration.ZERO;
  private boolean announced;

  /**
   * Prepares for one run.
   *
   * @param seesAllRanks false if the other ranks have Weirs of their own. Nothing is then matched
   *     until the job ends
   */
  LiveMatch(
      SuppressionSet suppressions,
      boolean seesAllRanks,
      boolean keepsDeadlocked,
      LiveNotices notices) {
    this.suppressions = suppressions;
    this.keepsDeadlocked = keepsDeadlocked;
    this.notices = notices;
    collectives = seesAllRanks ? new CollectiveCheck(suppressions, notices::offer) : null;
  }

  /** Starts the check of a process's trace, which messages call {@code name}. */
  TraceCheck start(String name, @Nullable Long pid) {
    if (pid != null) {
      pidByTrace.put(name, pid);
    }
    Consumer<Finding> onFirstOccurrence = notices::offer;
    return collectives == null
        ? new TraceCheck(name, suppressions, onFirstOccurrence)
        : collectives.start(name, onFirstOccurrence);
  }

  /** Checks a trace that a process has written to a file. */
  TraceCheck check(Path file) {
    return collectives == null ? TraceCheck.of(file, suppressions) : collectives.check(file);
  }

  /** Whether a rank that is still running has yet to enter a call that another has entered. */
  boolean awaitsRunningRank() {
    return collectives != null && collectives.matcher().awaitsRunningRank();
  }

  /**
   * Whether the run is to be stopped for a deadlock. It announces any hang for which it is not.
   *
   * @param elapsed the time since the run started
   */
  boolean mustStop(Duration elapsed) {
    Hang now = collectives == null ? null : collectives.matcher().hang().orElse(null);
    if (now == null || !now.equals(hang)) {
      hang = now;
      hangSince = elapsed;
      announced = false;
      return false;
    }
    Optional<Duration> grace = now.certainty().grace();
    if (announced || elapsed.minus(hangSince).compareTo(grace.orElse(POSSIBLE_HANG_DELAY)) < 0) {
      return false;
    }
    if (grace.isPresent() && !keepsDeadlocked) {
      return true;
    }
    announced = true;
    announce(now, grace.isPresent());
    return false;
  }

  /** Ends the matching, and returns the traces with its findings. */
  CheckResults finish(List<CheckedTrace> traces) {
    var own = new CheckResults(traces, List.of(), List.of());
    return collectives == null ? own : collectives.addTo(own);
  }

  private void announce(Hang stuck, boolean certain) {
    Finding cause = stuck.findings().getFirst().finding();
    String ranks = RankFormat.format(stuck.ranks());
    if (certain) {
      notices.printHang(
          "deadlock of " + ranks,
          cause,
          "Ctrl-C stops the job and shows the details" + pids(stuck));
    } else {
      notices.printHang(
          "probable deadlock of " + ranks,
          cause,
          "another thread or a timeout may still end it, so the job goes on; Ctrl-C stops it");
    }
  }

  /** The process ids that a debugger needs. */
  private String pids(Hang stuck) {
    return collectives == null
        ? ""
        : collectives.matcher().ranks().stream()
            .filter(state -> stuck.ranks().contains(state.rank()) && !state.threads().isEmpty())
            .filter(state -> pidByTrace.containsKey(state.trace()))
            .map(
                state ->
                    "; rank %s is process %s"
                        .formatted(state.rank(), pidByTrace.get(state.trace())))
            .distinct()
            .limit(MAX_PROCESSES_LISTED)
            .collect(Collectors.joining());
  }
}
