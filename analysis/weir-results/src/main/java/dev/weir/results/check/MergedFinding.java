package dev.weir.results.check;

import dev.weir.base.file.RunLayout;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.sanitizer.finding.SourcePair;
import dev.weir.sanitizer.finding.TestMention;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One bug, as people are shown it: all findings with the same {@link SourcePair}, from every
 * caller, buffer, process and rank of one run.
 *
 * @param key the pair's {@link SourcePair#fingerprint}, which is the same on every rank
 * @param finding the first of the findings, which reports show in full
 * @param trace the trace that has that finding
 */
public record MergedFinding(
    String key, Finding finding, CheckedTrace trace, List<Integer> ranks, List<Finding> all) {
  /** Merges the findings of these traces. Traces of different runs are kept apart. */
  public static List<MergedFinding> of(List<CheckedTrace> traces) {
    var merged = new LinkedHashMap<List<Object>, MergedFinding>();
    for (CheckedTrace trace : traces) {
      Integer rank = trace.rank();
      String run = runOf(trace);
      for (Finding finding : trace.verdict().findings()) {
        SourcePair pair = SourcePair.of(finding);
        MergedFinding same =
            merged.computeIfAbsent(
                List.of(run, pair),
                _ ->
                    new MergedFinding(
                        pair.fingerprint(), finding, trace, new ArrayList<>(), new ArrayList<>()));
        same.all.add(finding);
        List<Integer> ranks =
            trace
                .collectiveEvidence(finding)
                .map(RankRoles::involved)
                .or(() -> trace.drift(finding).map(DriftCheck.Evidence::ranks))
                .orElse(List.of());
        if (!ranks.isEmpty()) {
          var union = new TreeSet<>(same.ranks);
          union.addAll(ranks);
          same.ranks.clear();
          same.ranks.addAll(union);
        } else if (rank != null && !same.ranks.contains(rank)) {
          same.ranks.add(rank);
        }
      }
    }
    return List.copyOf(merged.values());
  }

  /** A copy that lists these ranks, which may include some whose traces are not at hand. */
  public MergedFinding withRanks(List<Integer> others) {
    return new MergedFinding(key, finding, trace, others, all);
  }

  /** The operator that its first finding is about, if that is about an operator's values. */
  public Optional<OperatorChecks.Evidence> evidence() {
    return trace.operators().of(finding);
  }

  /** The sides of its first finding, if that came from matching collectives. */
  public Optional<CollectiveEvidence> collectiveEvidence() {
    return trace.collectiveEvidence(finding);
  }

  /** How many times it was seen in all. */
  public long count() {
    return all.stream().mapToLong(Finding::count).sum();
  }

  /**
   * For each of its other call stacks, the innermost frame that the first finding does not have.
   */
  public List<String> otherCallers() {
    Set<String> shown =
        calls(finding).flatMap(call -> call.site().stream()).collect(Collectors.toSet());
    return newNamesFirst()
        .flatMap(MergedFinding::calls)
        .flatMap(call -> call.site().stream().filter(frame -> !shown.contains(frame)).limit(1))
        .distinct()
        .toList();
  }

  /** The commands and buffers of its other findings, where the first does not name them. */
  public List<String> otherNames() {
    List<String> shown = names(finding).toList();
    return newNamesFirst()
        .flatMap(MergedFinding::names)
        .filter(name -> !shown.contains(name))
        .distinct()
        .toList();
  }

  /** The tests that have it, besides that of its first finding. */
  public List<String> otherTests() {
    String shown = TestMention.in(finding).orElse("");
    return all.stream()
        .flatMap(each -> TestMention.in(each).stream())
        .filter(test -> !test.equals(shown))
        .distinct()
        .toList();
  }

  /**
   * A rule that silences all of it. With no call sites, one finding's rule would name only its own
   * buffer.
   */
  public String suppression() {
    boolean oneBuffer = all.stream().map(Finding::buffer).distinct().count() == 1;
    return Suppressions.ruleFor(
        oneBuffer
            ? finding
            : new Finding(
                finding.kind(),
                finding.severity(),
                finding.assumed(),
                finding.message(),
                finding.call(),
                finding.other(),
                null,
                null,
                null,
                null,
                finding.count()));
  }

  /** A finding on other commands or buffers may be a second bug, so it goes before the repeats. */
  private Stream<Finding> newNamesFirst() {
    var seen = new HashSet<List<String>>();
    var novel = new ArrayList<Finding>();
    for (Finding each : all) {
      if (seen.add(SourcePair.names(each))) {
        novel.add(each);
      }
    }
    return Stream.concat(novel.stream(), all.stream());
  }

  private static Stream<Call> calls(Finding finding) {
    return Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other()));
  }

  private static Stream<String> names(Finding finding) {
    return Stream.concat(
        calls(finding).flatMap(call -> Stream.ofNullable(call.name())),
        Stream.ofNullable(finding.buffer()));
  }

  /** A text that is equal for the traces of one run. */
  static String runOf(CheckedTrace trace) {
    String file = trace.file();
    return trace.rank() == null
        ? file
        : String.valueOf(Path.of(file).getParent()).replaceFirst(RunLayout.RANK_FOLDER + "$", "");
  }
}
