package dev.weir.report;

import dev.weir.run.CheckedTrace;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A finding as one rank had it, and all the ranks that had the same.
 *
 * @param key the same on each of them, on whichever machine
 */
public record Folded(String key, Finding finding, CheckedTrace trace, List<Integer> ranks) {
  /** Only the ranks of one run are folded together. */
  public static List<Folded> of(List<CheckedTrace> traces) {
    var folded = new LinkedHashMap<List<String>, Folded>();
    var seen = new HashMap<String, Integer>();
    for (CheckedTrace trace : traces) {
      String run = trace.rank() == null ? trace.file() : runOf(trace.file());
      for (Finding finding : trace.verdict().findings()) {
        String identity = identity(finding);
        // Two that one rank keeps apart stay apart.
        identity += seen.merge(run + "\0" + trace.rank() + "\0" + identity, 1, Integer::sum);
        String key = UUID.nameUUIDFromBytes(identity.getBytes(StandardCharsets.UTF_8)).toString();
        Folded same =
            folded.computeIfAbsent(
                List.of(run, key), _ -> new Folded(key, finding, trace, new ArrayList<>()));
        if (trace.rank() != null) {
          same.ranks.add(trace.rank());
        }
      }
    }
    return List.copyOf(folded.values());
  }

  /** The same, as these ranks had it. */
  public Folded on(List<Integer> others) {
    return new Folded(key, finding, trace, others);
  }

  private static String runOf(String file) {
    return String.valueOf(Path.of(file).getParent()).replaceFirst("rank[0-9]+$", "");
  }

  /**
   * Either of two racing calls may be the later. With no site, only the words tell findings apart.
   */
  private static String identity(Finding finding) {
    List<Call> calls =
        Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())).toList();
    boolean sited = calls.stream().anyMatch(call -> !call.site().isEmpty());
    return List.of(
            finding.kind(),
            finding.severity(),
            calls.stream().map(call -> call.name() + call.site()).sorted().toList(),
            sited ? "" : finding.message())
        .toString();
  }
}
