package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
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
 * @param collectives its part in the matching of its run's collectives
 * @param drifts the evidence of its findings, if it {@link #isDump is a dump}
 */
public record CheckedTrace(
    String file,
    @Nullable Integer rank,
    Verdict verdict,
    boolean stored,
    List<String> rules,
    boolean stoppedEarly,
    OperatorChecks operators,
    TraceCollectives collectives,
    Map<Finding, DriftCheck.Evidence> drifts) {
  /** A trace that was checked to its end, with no suppressions. */
  public CheckedTrace(String file, @Nullable Integer rank, Verdict verdict) {
    this(
        file,
        rank,
        verdict,
        true,
        List.of(),
        false,
        OperatorChecks.NONE,
        TraceCollectives.NONE,
        Map.of());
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
    return workEvents() > 0;
  }

  /** Whether it has work besides the events that describe its collectives. */
  public boolean hasStreamWork() {
    return workEvents() > collectives.events();
  }

  /** Whether it describes collectives, and nothing that a stream did. */
  public boolean hasOnlyCollectives() {
    return collectives.snapshot() || (collectives.events() > 0 && !hasStreamWork());
  }

  private long workEvents() {
    int framing = (verdict.header() == null ? 0 : 1) + (verdict.complete() ? 1 : 0);
    return verdict.events() - operators.events() - framing;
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

  /** Whether it is no trace, and holds what {@link DriftCheck} found in a rank's dump. */
  public boolean isDump() {
    return verdict.events() == 0 && !stored && file.endsWith("/dump");
  }

  /** The step and the ranks of one of its findings, if that is a drift of replicas. */
  public Optional<DriftCheck.Evidence> drift(Finding finding) {
    return Optional.ofNullable(drifts.get(finding));
  }

  CheckedTrace withDrifts(Map<Finding, DriftCheck.Evidence> found) {
    return new CheckedTrace(
        file, rank, verdict, stored, rules, stoppedEarly, operators, collectives, found);
  }

  /** A copy with what its trace says of its operators' values. */
  public CheckedTrace withOperators(OperatorChecks checks) {
    return new CheckedTrace(
        file, rank, verdict, stored, rules, stoppedEarly, checks, collectives, drifts);
  }

  /** The ranks and calls behind one of its findings, if that came from matching collectives. */
  public Optional<CollectiveEvidence> collectiveEvidence(Finding finding) {
    return Optional.ofNullable(collectives.findings().get(finding));
  }

  /**
   * A copy with what matching its run's collectives found.
   *
   * @param suppressed how many more occurrences the rules of {@code suppressions} silenced
   */
  public CheckedTrace withMatch(
      Map<Finding, CollectiveEvidence> found, long suppressed, SuppressionSet suppressions) {
    var evidence = new LinkedHashMap<>(collectives.findings());
    evidence.putAll(found);
    List<Finding> findings =
        Stream.concat(verdict.findings().stream(), found.keySet().stream())
            .sorted(Comparator.comparingLong(finding -> finding.call().line()))
            .toList();
    return new CheckedTrace(
        file,
        rank,
        verdictWith(findings, suppressed),
        stored,
        suppressed == 0
            ? rules
            : Stream.concat(rules.stream(), suppressions.lines().stream()).distinct().toList(),
        stoppedEarly,
        operators,
        new TraceCollectives(
            collectives.events(),
            collectives.snapshot(),
            evidence,
            collectives.suppressed() + suppressed),
        drifts);
  }

  /** A copy with only what its own check found. */
  public CheckedTrace withoutMatch() {
    List<Finding> own =
        verdict.findings().stream().filter(each -> collectiveEvidence(each).isEmpty()).toList();
    return narrowedTo(own, -collectives.suppressed())
        .withCollectives(TraceCollectives.unmatched(collectives.events(), collectives.snapshot()));
  }

  /** A copy whose findings name the other ranks' traces by where those are now. */
  public CheckedTrace withOtherFiles(UnaryOperator<String> rename) {
    return withCollectives(collectives.withFiles(rename));
  }

  CheckedTrace withCollectives(TraceCollectives part) {
    return new CheckedTrace(
        file, rank, verdict, stored, rules, stoppedEarly, operators, part, drifts);
  }

  private CheckedTrace narrowedTo(List<Finding> findings, long dropped) {
    return new CheckedTrace(
        file,
        rank,
        verdictWith(findings, dropped),
        stored,
        rules,
        stoppedEarly,
        operators,
        collectives,
        drifts);
  }

  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  private Verdict verdictWith(List<Finding> findings, long dropped) {
    return new Verdict(
        verdict.header(),
        verdict.events(),
        verdict.complete(),
        findings,
        verdict.suppressed() + dropped,
        verdict.interrupted(),
        verdict.forgottenAccesses());
  }

  /** A copy that records these rules, if anything was suppressed. */
  public CheckedTrace checkedWith(SuppressionSet suppressions) {
    List<String> lines = verdict.suppressed() == 0 ? List.of() : suppressions.lines();
    return new CheckedTrace(
        file, rank, verdict, stored, lines, stoppedEarly, operators, collectives, drifts);
  }

  /** A copy whose file holds less than was checked. */
  public CheckedTrace partlyStored() {
    return new CheckedTrace(
        file, rank, verdict, false, rules, stoppedEarly, operators, collectives, drifts);
  }

  /** A copy whose file is elsewhere, perhaps under another rank. */
  public CheckedTrace movedTo(Path newFile, @Nullable Integer newRank) {
    return new CheckedTrace(
        newFile.toString(),
        newRank,
        verdict,
        stored,
        rules,
        stoppedEarly,
        operators,
        collectives,
        drifts);
  }

  CheckedTrace withStoppedEarly(boolean stopped) {
    return new CheckedTrace(
        file, rank, verdict, stored, rules, stopped, operators, collectives, drifts);
  }

  private static long occurrences(List<Finding> findings) {
    return findings.stream().mapToLong(Finding::count).sum();
  }
}
