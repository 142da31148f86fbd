package dev.weir.diff.replica;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/**
 * Tells from a run's indexes alone whether any replicas differ. In most runs none do, and then the
 * {@link DriftFinder} has nothing to read. Not thread-safe.
 */
public final class ReplicaChecksums {
  private record Key(int step, String name, ReplicaSet replicas) {}

  private final Map<Key, String> firstSeen = new HashMap<>();
  private final Set<List<Object>> meshes = new HashSet<>();
  private final Set<Integer> holdingRanks = new TreeSet<>();
  private final Set<Integer> dumpingRanks = new HashSet<>();
  private boolean anyDiffer;

  /** Reads the indexes of a run, if PyTorch wrote them on several ranks. */
  public static ReplicaChecksums of(Path run) throws IOException {
    var checksums = new ReplicaChecksums();
    List<DumpLayout.StepFolder> steps = DumpLayout.stepFolders(run);
    // Only PyTorch's dumps have a set-up, but a step that a crash cut short has none.
    if (steps.stream().anyMatch(step -> Files.exists(step.folder().resolve(DumpLayout.SETUP)))
        && steps.stream().map(DumpLayout.StepFolder::rank).distinct().count() > 1) {
      for (DumpLayout.StepFolder step : steps) {
        var _ = StoredStep.scan(step.folder(), true, entry -> checksums.add(step, entry));
      }
    }
    return checksums;
  }

  /** Takes one line of an index. */
  public void add(DumpLayout.StepFolder step, IndexEntry entry) {
    ReplicaSet replicas = ReplicaSet.of(entry.shard());
    if (replicas == null || !DumpedReplica.mustAgree(entry.provenance())) {
      return;
    }
    dumpingRanks.add(step.rank());
    if (meshes.add(replicas.meshKey())) {
      holdingRanks.addAll(replicas.meshRanks());
    }
    if (anyDiffer) {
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

  /** The ranks that hold replicas, by the other ranks' indexes, and have dumped none. */
  public List<Integer> ranksNotDumped() {
    return holdingRanks.stream().filter(rank -> !dumpingRanks.contains(rank)).toList();
  }

  /** False if every parameter's replicas are equal bit for bit, in every step. */
  public boolean anyDiffer() {
    return anyDiffer;
  }
}
