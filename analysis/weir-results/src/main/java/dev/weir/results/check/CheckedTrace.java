package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.process.ProcessTrace;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A verdict and the trace that it is about.
 *
 * @param rank its process's rank, where that is known
 * @param stored whether its file holds all that was checked
 * @param rules the suppressions that it was checked with, if they silenced anything
 */
public record CheckedTrace(
    String file, @Nullable Integer rank, Verdict verdict, boolean stored, List<String> rules) {
  /** The producers that end each trace with {@code exit} unless their process is killed. */
  private static final Set<String> ALWAYS_EXITING =
      Set.of(ProcessTrace.SOURCE, ProcessTrace.OPENCL_SOURCE, ProcessTrace.TORCH_SOURCE);

  /** One that was checked whole, with no suppressions. */
  public CheckedTrace(String file, @Nullable Integer rank, Verdict verdict) {
    this(file, rank, verdict, true, List.of());
  }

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

  /** Whether its header names this producer. */
  public boolean isFrom(String source) {
    TraceEvent.Header header = verdict.header();
    return header != null && source.equals(header.source());
  }

  /** Whether it is of a process whose normal end would have been traced, and was not. */
  public boolean isMissingExit() {
    return !verdict.complete() && pid() != null && ALWAYS_EXITING.stream().anyMatch(this::isFrom);
  }

  /** The same, with only some of its findings. The rest count as suppressed. */
  @SuppressWarnings("NullAway")
  public // It misses that a header may be null, in a compiled record.
  CheckedTrace withFindings(List<Finding> findings) {
    long dropped = sightings(verdict.findings()) - sightings(findings);
    return new CheckedTrace(
        file,
        rank,
        new Verdict(
            verdict.header(),
            verdict.events(),
            verdict.complete(),
            findings,
            verdict.suppressed() + dropped,
            verdict.interrupted(),
            verdict.forgottenAccesses()),
        stored,
        rules);
  }

  /** The same, as checked with these suppressions. */
  public CheckedTrace checkedWith(Suppressions suppressions) {
    List<String> lines =
        verdict.suppressed() == 0 ? List.of() : suppressions.toString().lines().toList();
    return new CheckedTrace(file, rank, verdict, stored, lines);
  }

  /** The same, where its file holds less than was checked. */
  public CheckedTrace partlyStored() {
    return new CheckedTrace(file, rank, verdict, false, rules);
  }

  private static long sightings(List<Finding> findings) {
    return findings.stream().mapToLong(Finding::count).sum();
  }
}
