package dev.weir.run;

import dev.weir.sanitizer.Verdict;
import dev.weir.trace.TraceEvent;
import org.jspecify.annotations.Nullable;

/**
 * A verdict and the trace that it is about.
 *
 * @param rank its process's rank, where that is known
 */
public record CheckedTrace(String file, @Nullable Integer rank, Verdict verdict) {
  /** Takes the rank from the trace's header, or failing that, the one given. */
  public static CheckedTrace of(String file, Verdict verdict, @Nullable Integer fallbackRank) {
    TraceEvent.Header header = verdict.header();
    Integer rank = header == null ? null : header.rank();
    return new CheckedTrace(file, rank == null ? fallbackRank : rank, verdict);
  }

  /** Its process's id, where the header gives it. */
  public @Nullable Long pid() {
    TraceEvent.Header header = verdict.header();
    return header == null ? null : header.pid();
  }
}
