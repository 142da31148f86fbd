package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.DriftCheck;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.check.TraceCollectives;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Matches the collectives of a {@link SharedRun} from its stored traces, and compares the replicas
 * in its dump. However many ranks there are, that is done at most once in each {@link Round}, by
 * the first Weir to claim it.
 */
final class SharedMatch {
  /** When the traces are matched. A later round replaces an earlier one. */
  enum Round {
    /** A rank has failed, and the launcher may kill the other Weirs before they have ended. */
    FAILURE,
    /** Every rank has ended. */
    END
  }

  private final Path root;

  SharedMatch(Path root) {
    this.root = root;
  }

  /** Whether the caller is the one to match in this round. */
  boolean claim(Round round) throws IOException {
    PrivateFiles.createFolders(FileRendezvous.folderOf(root));
    return PrivateFiles.publish(fileOf(round, ".claim"), new byte[0]);
  }

  /**
   * Reads every trace, also of ranks that are still running, and stores what it finds. Once all
   * have ended, that includes replicas that drift apart in their dumps.
   */
  void match(Round round, SuppressionSet suppressions) throws IOException {
    var collectives = new CollectiveCheck(suppressions);
    var traces = new ArrayList<CheckedTrace>();
    for (TraceFiles.StoredTrace stored : TraceFiles.in(root)) {
      if (stored.rank() != null) {
        TraceCheck check = collectives.check(stored.file());
        if (!check.isEmpty()) {
          traces.add(check.result(stored.rank()));
        }
      }
    }
    CheckResults matched = collectives.addTo(new CheckResults(traces, List.of(), List.of()));
    // A dump is whole only when its rank has ended.
    CheckResults all =
        round == Round.END
            ? CheckResults.combine(List.of(matched, DriftCheck.of(root, suppressions)))
            : matched;
    AtomicFile.replace(fileOf(round, ".json"), out -> FindingsJson.write(all, out));
  }

  /** The last round whose result is stored. */
  Optional<Round> latest() {
    return Stream.of(Round.END, Round.FAILURE)
        .filter(round -> Files.exists(fileOf(round, ".json")))
        .findFirst();
  }

  /**
   * Adds a round's result to what the ranks that have ended found by themselves. The trace of any
   * other rank is added as far as the round has read it.
   */
  CheckResults addTo(CheckResults ranks, Round round) throws IOException {
    CheckResults matched =
        FindingsFile.relocate(JsonFiles.read(fileOf(round, ".json"), FindingsJson::read), root);
    CheckResults own = FindingsFile.relocate(ranks, root);
    var byFile = new LinkedHashMap<String, CheckedTrace>();
    own.traces().forEach(trace -> byFile.put(trace.file(), trace));
    for (CheckedTrace trace : matched.traces()) {
      TraceCollectives part = trace.collectives();
      SuppressionSet rules = SuppressionSet.parse(String.join("\n", trace.rules()), trace.file());
      byFile.merge(
          trace.file(),
          trace,
          (recorded, _) -> recorded.withMatch(part.findings(), part.suppressed(), rules));
    }
    var traces = new ArrayList<>(byFile.values());
    traces.sort(
        Comparator.comparing(CheckedTrace::rank, Comparator.nullsFirst(Comparator.naturalOrder())));
    return CheckResults.combine(List.of(own, CheckResults.ofWarnings(matched.warnings())))
        .withCollectives(traces, matched.collectives());
  }

  private Path fileOf(Round round, String extension) {
    return FileRendezvous.folderOf(root)
        .resolve("match-" + round.name().toLowerCase(Locale.ROOT) + extension);
  }
}
