package dev.weir.results.flight;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.load.StoredTraceChecker;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** What {@code weir check} finds in some dumps. */
record CheckedDumps(CheckResults results) {
  private static final Set<RankSide.Role> BLAMED = Set.of(RankSide.Role.ODD, RankSide.Role.ABSENT);

  static CheckedDumps of(Path... paths) {
    var checker = new StoredTraceChecker(SuppressionSet.NONE, List.of(), _ -> {});
    List.of(paths).forEach(checker::add);
    return new CheckedDumps(checker.results("", null).checks());
  }

  /** Writes a dump for each rank, under PyTorch's names, and checks the folder. */
  static CheckedDumps ofRanks(Path folder, SampleDump... dumps) throws IOException {
    for (int rank = 0; rank < dumps.length; rank++) {
      dumps[rank].writeTo(folder.resolve("trace_" + rank));
    }
    return of(folder);
  }

  /** Each error's kind, and the ranks that it blames, such as {@code deadlock [1]}. */
  List<String> errors() {
    var errors = new ArrayList<String>();
    for (CheckedTrace trace : results.traces()) {
      for (Finding finding : trace.verdict().findings()) {
        if (finding.severity() == Severity.ERROR) {
          List<Integer> blamed =
              trace.collectiveEvidence(finding).orElseThrow().sides().stream()
                  .filter(side -> BLAMED.contains(side.role()))
                  .flatMap(side -> side.ranks().stream())
                  .toList();
          errors.add(finding.kind() + " " + blamed);
        }
      }
    }
    return errors;
  }

  List<Finding> findings() {
    return results.traces().stream().flatMap(each -> each.verdict().findings().stream()).toList();
  }

  /** Every message that keeps the dumps from being clean. */
  List<String> complaints() {
    var messages = new ArrayList<>(results.warnings());
    messages.addAll(results.unreadable());
    findings().forEach(finding -> messages.add(finding.message()));
    return messages;
  }

  String notes() {
    return results.collectives().stream()
        .flatMap(summary -> summary.coverage().notes().stream())
        .collect(Collectors.joining("\n"));
  }
}
