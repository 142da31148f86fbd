package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.OperatorChecks;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One process's trace, and the sanitizer's verdict on it.
 *
 * @param file the trace's path, or another name for it if it is not stored
 * @param rank the process's rank, where that is known
 * @param stored whether the file holds everything that was checked
 * @param rules the suppression rules that it was checked with, if they silenced anything
 * @param stoppedEarly whether the check stopped before the trace's end, for example at a malformed
 *     line
 * @param operators what the trace says of its operators' values
 */
public record CheckedTrace(
    String file,
    @Nullable Integer rank,
    Verdict verdict,
    boolean stored,
    List<String> rules,
    boolean stoppedEarly,
    OperatorChecks operators) {
  /** A trace that was checked to its end, with no suppressions. */
  public CheckedTrace(String file, @Nullable Integer rank, Verdict verdict) {
    this(file, rank, verdict, true, List.of(), false, OperatorChecks.NONE);
  }

  /** The same, with the rank from the trace's header, or else {@code fallbackRank}. */
  public static CheckedTrace of(String file, Verdict verdict, @Nullable Integer fallbackRank) {
    TraceEvent.Header header = verdict.header();
    Integer rank = header == null ? null : header.rank();
    return new CheckedTrace(file, rank == null ? fallbackRank : rank, verdict);
  }

  /** The process's id, where the header has it. */
  public @Nullable Long pid() {
    TraceEvent.Header header = verdict.header();
    return header == null ? null : header.pid();
  }

  /** The producer that the header names. */
  public TraceProducer producer() {
    TraceEvent.Header header = verdict.header();
    return TraceProducer.of(header == null ? null : header.source());
  }

  /** Whether it has an event besides its header, its {@code exit} and its measurements. */
  public boolean hasWork() {
    return verdict.events() - operators.events()
        > (verdict.header() == null ? 0 : 1) + (verdict.complete() ? 1 : 0);
  }

  /**
   * Whether its process was killed or crashed: the trace was read to its end and has no {@code
   * exit}, although its producer always writes one.
   */
  public boolean isMissingExit() {
    return !stoppedEarly && !verdict.complete() && pid() != null && producer().alwaysWritesExit();
  }

  /** A copy with only some of its findings. The rest count as suppressed. */
  public CheckedTrace withFindings(List<Finding> findings) {
    return narrowedTo(findings, occurrences(verdict.findings()) - occurrences(findings));
  }

  /** A copy without the findings that another trace explains. They do not count as suppressed. */
  CheckedTrace without(Predicate<Finding> explained) {
    return narrowedTo(verdict.findings().stream().filter(explained.negate()).toList(), 0);
  }

  /** A copy with what its trace says of its operators' values. */
  public CheckedTrace withOperators(OperatorChecks checks) {
    return new CheckedTrace(file, rank, verdict, stored, rules, stoppedEarly, checks);
  }

  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  private CheckedTrace narrowedTo(List<Finding> findings, long dropped) {
    var narrowed =
        new Verdict(
            verdict.header(),
            verdict.events(),
            verdict.complete(),
            findings,
            verdict.suppressed() + dropped,
            verdict.interrupted(),
            verdict.forgottenAccesses());
    return new CheckedTrace(file, rank, narrowed, stored, rules, stoppedEarly, operators);
  }

  /** A copy that records these rules, if anything was suppressed. */
  public CheckedTrace checkedWith(SuppressionSet suppressions) {
    List<String> lines = verdict.suppressed() == 0 ? List.of() : suppressions.lines();
    return new CheckedTrace(file, rank, verdict, stored, lines, stoppedEarly, operators);
  }

  /** A copy whose file holds less than was checked. */
  public CheckedTrace partlyStored() {
    return new CheckedTrace(file, rank, verdict, false, rules, stoppedEarly, operators);
  }

  /** A copy whose file is elsewhere, perhaps under another rank. */
  public CheckedTrace movedTo(Path newFile, @Nullable Integer newRank) {
    return new CheckedTrace(
        newFile.toString(), newRank, verdict, stored, rules, stoppedEarly, operators);
  }

  CheckedTrace withStoppedEarly(boolean stopped) {
    return new CheckedTrace(file, rank, verdict, stored, rules, stopped, operators);
  }

  private static long occurrences(List<Finding> findings) {
    return findings.stream().mapToLong(Finding::count).sum();
  }
}
