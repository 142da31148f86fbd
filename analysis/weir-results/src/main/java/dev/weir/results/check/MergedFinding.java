package dev.weir.results.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.SourcePair;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One bug, as people are shown it: the findings of one {@link SourcePair}, from all of its callers,
 * buffers, processes and ranks.
 *
 * @param key the same on each rank, on whichever machine
 * @param finding the first of them, which is spelled out
 * @param trace that one's
 */
public record MergedFinding(
    String key, Finding finding, CheckedTrace trace, List<Integer> ranks, List<Finding> all) {
  /** Only the traces of one run are folded together. */
  public static List<MergedFinding> of(List<CheckedTrace> traces) {
    var folded = new LinkedHashMap<List<Object>, MergedFinding>();
    for (CheckedTrace trace : traces) {
      Integer rank = trace.rank();
      String run = rank == null ? trace.file() : runOf(trace.file());
      for (Finding finding : trace.verdict().findings()) {
        SourcePair pair = SourcePair.of(finding);
        MergedFinding same =
            folded.computeIfAbsent(
                List.of(run, pair),
                _ ->
                    new MergedFinding(
                        keyOf(pair), finding, trace, new ArrayList<>(), new ArrayList<>()));
        same.all.add(finding);
        if (rank != null && !same.ranks.contains(rank)) {
          same.ranks.add(rank);
        }
      }
    }
    return List.copyOf(folded.values());
  }

  /** The same, as these ranks had it. */
  public MergedFinding withRanks(List<Integer> others) {
    return new MergedFinding(key, finding, trace, others, all);
  }

  /** How many times it was seen in all. */
  public long count() {
    return all.stream().mapToLong(Finding::count).sum();
  }

  /** For each of its other call stacks, the innermost frame that the first finding's lack. */
  public List<String> otherCallers() {
    Set<String> shown =
        calls(finding).flatMap(call -> call.site().stream()).collect(Collectors.toSet());
    return mostTellingFirst()
        .flatMap(MergedFinding::calls)
        .flatMap(call -> call.site().stream().filter(frame -> !shown.contains(frame)).limit(1))
        .distinct()
        .toList();
  }

  /** The commands and buffers of its other findings, where the first does not name them. */
  public List<String> otherNames() {
    List<String> shown = names(finding).toList();
    return mostTellingFirst()
        .flatMap(MergedFinding::names)
        .filter(name -> !shown.contains(name))
        .distinct()
        .toList();
  }

  /** A rule that silences all of it. With no sites, one finding's rule would name its buffer. */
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
  private Stream<Finding> mostTellingFirst() {
    var seen = new HashSet<List<String>>();
    var novel = new ArrayList<Finding>();
    for (Finding each : all) {
      if (seen.add(SourcePair.subject(each))) {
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

  private static String runOf(String file) {
    return String.valueOf(Path.of(file).getParent()).replaceFirst("rank[0-9]+$", "");
  }

  private static String keyOf(SourcePair pair) {
    return UUID.nameUUIDFromBytes(pair.toString().getBytes(StandardCharsets.UTF_8)).toString();
  }
}
