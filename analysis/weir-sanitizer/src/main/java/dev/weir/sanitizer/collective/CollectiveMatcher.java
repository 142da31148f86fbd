package dev.weir.sanitizer.collective;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang;
import dev.weir.sanitizer.collective.result.RankState;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Matches the collectives of a run's processes. It is thread-safe. */
public final class CollectiveMatcher {
  private CollectiveMatcher() {}

  /** A matcher for traces that may be read one after another. */
  public static CollectiveMatcher stored(Suppressions suppressions) {
    return new CollectiveMatcher();
  }

  /** A matcher for a running job, which passes on each mismatch when it first occurs. */
  public static CollectiveMatcher live(
      Suppressions suppressions, Consumer<CollectiveFinding> onFirstSight) {
    return new CollectiveMatcher();
  }

  /** Starts a process, whose trace findings call {@code trace}. */
  public ProcessFeed open(String trace) {
    return new ProcessFeed() {
      @Override
      public void accept(TraceEvent event, long line) {}

      @Override
      public void end(TraceEnding ending) {}
    };
  }

  /** The ranks that are stuck now, if any are. */
  public Optional<Hang> hang() {
    return Optional.empty();
  }

  /** Whether one rank has entered a collective that another, still running, has not. */
  public boolean awaitsRunningRank() {
    return false;
  }

  /** How far each rank has come. */
  public List<RankState> ranks() {
    return List.of();
  }

  /** Ends the run. Later events are ignored, and later calls return the same results. */
  public CollectiveResults finish() {
    return CollectiveResults.NONE;
  }
}
