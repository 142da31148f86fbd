package dev.weir.sanitizer.collective.result;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Ranks of a running job that are stuck. Two hangs are equal if nothing about them has changed.
 *
 * @param ranks the stuck ranks, in increasing order
 * @param findings the causes, as far as they are known yet; never empty, and none is suppressed
 */
public record Hang(
    Hang.Certainty certainty, List<Integer> ranks, List<CollectiveFinding> findings) {
  /** Copies the lists. */
  public Hang {
    ranks = List.copyOf(ranks);
    findings = List.copyOf(findings);
  }

  /** What could still free the ranks. */
  public enum Certainty {
    /** Nothing. */
    CERTAIN,
    /** A call that finishes before its peer has entered it, as a small NCCL send may. */
    UNLESS_BUFFERED,
    /** Another thread, or a wait's own timeout. */
    POSSIBLE;

    /**
     * How long a hang must stay the same before the job is stopped; empty if it is never stopped.
     * Even a certain hang gets a moment, since mismatched calls may yet complete or abort.
     */
    public Optional<Duration> grace() {
      return switch (this) {
        case CERTAIN -> Optional.of(Duration.ofSeconds(2));
        case UNLESS_BUFFERED -> Optional.of(Duration.ofSeconds(10));
        case POSSIBLE -> Optional.empty();
      };
    }
  }
}
