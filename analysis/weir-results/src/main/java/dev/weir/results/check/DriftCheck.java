package dev.weir.results.check;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.diff.replica.DriftFinder;
import dev.weir.diff.replica.ReplicaChecksums;
import dev.weir.diff.result.ReplicaDrift;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.FailureMessages;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Reports the replicas that drift apart in a run's dump. Such a finding lies in no trace, so the
 * dump of its first odd rank takes a trace's place in the results.
 */
public final class DriftCheck {
  /**
   * Where replicas first differ; see {@link ReplicaDrift}.
   *
   * @param distance infinite if only some replicas have a NaN or an infinity
   */
  public record Evidence(int step, List<Integer> ranks, List<Integer> majority, double distance) {
    /** Adds its fields to those of a finding. */
    public Members addTo(Members finding) {
      return finding
          .put("step", step)
          .put("odd_ranks", ranks)
          .put("majority_ranks", majority)
          .put("distance", distance);
    }

    static Evidence from(Json finding) {
      return new Evidence(
          finding.get("step").intCount(),
          finding.get("odd_ranks").items().stream().map(Json::intCount).toList(),
          finding.get("majority_ranks").items().stream().map(Json::intCount).toList(),
          finding.get("distance").number());
    }
  }

  private DriftCheck() {}

  /** Checks the dump of a stored run, if it has one. */
  public static CheckResults of(Path run, SuppressionSet suppressions) {
    try {
      return of(run, ReplicaChecksums.of(run), suppressions);
    } catch (IOException failure) {
      return unchecked(failure);
    }
  }

  /** The same, for a caller that has already read the dump's indexes. */
  public static CheckResults of(Path run, ReplicaChecksums checksums, SuppressionSet suppressions) {
    var byRank = new TreeMap<Integer, List<ReplicaDrift>>();
    try {
      if (checksums.anyDiffer()) {
        for (ReplicaDrift drift : DriftFinder.find(TensorSetReader.read(run))) {
          byRank.computeIfAbsent(drift.ranks().getFirst(), _ -> new ArrayList<>()).add(drift);
        }
      }
    } catch (IOException failure) {
      return unchecked(failure);
    }
    var dumps = new ArrayList<CheckedTrace>();
    byRank.forEach((rank, drifts) -> dumps.add(dumpOf(run, rank, drifts, suppressions)));
    return new CheckResults(dumps, List.of(), List.of());
  }

  private static CheckResults unchecked(IOException failure) {
    return CheckResults.ofWarnings(
        List.of(
            "the dump's replicas are not checked for drift: " + FailureMessages.describe(failure)));
  }

  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  private static CheckedTrace dumpOf(
      Path run, int rank, List<ReplicaDrift> drifts, SuppressionSet suppressions) {
    Map<Finding, Evidence> found = new LinkedHashMap<>();
    for (ReplicaDrift drift : drifts) {
      found.put(
          findingOf(drift),
          new Evidence(drift.step(), drift.ranks(), drift.majority(), drift.distance()));
    }
    List<Finding> all = List.copyOf(found.keySet());
    var verdict = new Verdict(null, 0, true, all, 0, List.of(), 0);
    return new CheckedTrace(DumpLayout.processFolder(run, rank, 1).toString(), rank, verdict)
        .withDrifts(found)
        .partlyStored()
        .withFindings(
            all.stream().filter(each -> !suppressions.matchesFirstOccurrence(each)).toList())
        .checkedWith(suppressions);
  }

  private static Finding findingOf(ReplicaDrift drift) {
    Call use = call("use", drift.parameter(), drift.useSite());
    Call update = drift.isAtStart() ? null : call("update", drift.parameter(), drift.site());
    return new Finding(
        FindingKind.REPLICA_DRIFT,
        Severity.ERROR,
        false,
        drift.describe(),
        update == null ? use : update,
        update == null || use.site().isEmpty() || use.site().equals(update.site()) ? null : use,
        drift.parameter(),
        null,
        null,
        drift.cause().fix(),
        1);
  }

  @SuppressWarnings("NullAway") // It misses that a stream may be null, in a compiled record.
  private static Call call(String action, String tensor, List<String> site) {
    return new Call(action, 0, 0, tensor, null, site);
  }
}
