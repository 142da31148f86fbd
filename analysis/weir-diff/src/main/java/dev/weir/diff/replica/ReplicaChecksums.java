package dev.weir.diff.replica;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Tells from a run's indexes alone whether any replicas differ. In most runs none do, and then the
 * {@link DriftFinder} has nothing to read. Not thread-safe.
 */
public final class ReplicaChecksums {
  private record Key(int step, String name, ReplicaSet replicas) {}

  private final Map<Key, String> firstSeen = new HashMap<>();
  private boolean anyDiffer;

  /** Reads the indexes of a run, if PyTorch wrote them on several ranks. */
  public static ReplicaChecksums of(Path run) throws IOException {
    var checksums = new ReplicaChecksums();
    List<DumpLayout.StepFolder> steps =
        DumpLayout.stepFolders(run).stream()
            .filter(step -> Files.exists(step.folder().resolve(DumpLayout.SETUP)))
            .toList();
    if (steps.stream().map(DumpLayout.StepFolder::rank).distinct().count() > 1) {
      for (DumpLayout.StepFolder step : steps) {
        var _ = StoredStep.scan(step.folder(), true, entry -> checksums.add(step, entry));
      }
    }
    return checksums;
  }

  /** Takes one line of an index. */
  public void add(DumpLayout.StepFolder step, IndexEntry entry) {
    ReplicaSet replicas = ReplicaSet.of(entry.shard());
    if (replicas == null || anyDiffer || !DumpedReplica.mustAgree(entry.provenance())) {
      return;
    }
    String checksum =
        entry.statistics() != null
            ? entry.statistics().checksum()
            : DumpedReplica.storedChecksum(entry.shard());
    var key = new Key(step.step(), step.namePrefix() + entry.name(), replicas);
    anyDiffer =
        checksum == null
            || !checksum.equals(
                Objects.requireNonNullElse(firstSeen.putIfAbsent(key, checksum), checksum));
  }

  /** False if every parameter's replicas are equal bit for bit, in every step. */
  public boolean anyDiffer() {
    return anyDiffer;
  }
}
