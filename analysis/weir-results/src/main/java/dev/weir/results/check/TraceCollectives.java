package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * One trace's part in the matching of its run's collectives.
 *
 * @param events how many of its events describe groups, collectives and waits for them
 * @param snapshot whether its file is a dump of the last collectives, such as Flight Recorder's,
 *     which has no lines to point at and no timeline
 * @param findings those of its findings that came from the matching, in order, with their evidence.
 *     The {@link Finding#other} of each lies in another trace
 * @param suppressed how many of its suppressed occurrences came from the matching
 */
public record TraceCollectives(
    long events, boolean snapshot, Map<Finding, CollectiveEvidence> findings, long suppressed) {
  /** For a process that joined no group. */
  public static final TraceCollectives NONE = unmatched(0, false);

  /** Copies the map. */
  public TraceCollectives {
    findings = Collections.unmodifiableMap(new LinkedHashMap<>(findings));
  }

  /** For a trace that has been checked only by itself. */
  static TraceCollectives unmatched(long events, boolean snapshot) {
    return new TraceCollectives(events, snapshot, Map.of(), 0);
  }

  /** A copy for traces whose files have moved. */
  TraceCollectives withFiles(UnaryOperator<String> rename) {
    var renamed = new LinkedHashMap<>(findings);
    renamed.replaceAll(
        (_, evidence) ->
            new CollectiveEvidence(
                withFiles(evidence.sides(), rename), withFiles(evidence.divergedAt(), rename)));
    return new TraceCollectives(events, snapshot, renamed, suppressed);
  }

  private static List<RankSide> withFiles(List<RankSide> sides, UnaryOperator<String> rename) {
    return sides.stream()
        .map(
            side ->
                new RankSide(
                    side.role(),
                    side.ranks(),
                    rename.apply(side.trace()),
                    side.call(),
                    side.waitsFor(),
                    side.before(),
                    side.after()))
        .toList();
  }
}
