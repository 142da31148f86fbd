package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.numerics.PairComparer;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.ShardedTensor;
import dev.weir.diff.set.ShardedTensor.ShardGroup;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Compares a tensor that is sharded in at least one set, and attributes errors to ranks. If both
 * sets shard it the same way, it is compared shard by shard. Otherwise each replica is assembled
 * and compared whole. An instance compares one tensor.
 */
final class ShardedComparer {
  private record ComparedGroups(ShardGroup expected, ShardGroup actual, Difference difference) {}

  private final PairComparer pairComparer;
  private final List<ComparedGroups> rows = new ArrayList<>();

  ShardedComparer(PairComparer pairComparer) {
    this.pairComparer = pairComparer;
  }

  /** The assembled first replica of a sharded entry. Any other entry is returned as it is. */
  static @Nullable TensorEntry firstReplica(@Nullable TensorEntry entry) {
    return entry == null ? null : groupsOf(entry, false).getFirst().entry();
  }

  List<Difference> compare(
      TensorEntry.RunPosition position,
      TensorEntry expected,
      TensorEntry actual,
      @Nullable TensorEntry noise)
      throws IOException {
    boolean byShard = areShardedAlike(expected, actual);
    List<ShardGroup> expectedGroups = groupsOf(expected, byShard);
    List<ShardGroup> actualGroups = groupsOf(actual, byShard);
    List<ShardGroup> noiseGroups =
        noise == null || (byShard && !areShardedAlike(expected, noise))
            ? List.of()
            : groupsOf(noise, byShard);
    for (int i = 0; i < Math.max(expectedGroups.size(), actualGroups.size()); i++) {
      ShardGroup one = expectedGroups.get(i % expectedGroups.size());
      ShardGroup other = actualGroups.get(i % actualGroups.size());
      Outcome outcome =
          pairComparer.compare(
              one.entry(),
              other.entry(),
              noiseGroups.isEmpty() ? null : noiseGroups.get(i % noiseGroups.size()).entry());
      boolean blamesActual =
          !isIncomplete(one) && (isIncomplete(other) || shardCount(actual) >= shardCount(expected));
      Integer rank =
          blamesActual ? ownerOf(actual, other, outcome) : ownerOf(expected, one, outcome);
      rows.add(
          new ComparedGroups(
              one,
              other,
              new Difference(
                  new TensorEntry.RunPosition(position.step(), rank, position.order()),
                  one.entry(),
                  other.entry(),
                  outcome)));
    }
    checkReplicas(actual, true);
    checkReplicas(expected, false);
    return rows.stream().map(ComparedGroups::difference).toList();
  }

  private void checkReplicas(TensorEntry entry, boolean actual) throws IOException {
    if (entry.content() instanceof ShardedTensor sharded) {
      for (List<Integer> replicas : sharded.replicaSets()) {
        checkReplicas(sharded, replicas, actual);
      }
    }
  }

  /**
   * Checks that replicas agree with each other, and blames those outside the largest agreeing
   * group. Between groups of equal size, it blames the one that also differs from the other run.
   */
  private void checkReplicas(ShardedTensor sharded, List<Integer> replicas, boolean actual)
      throws IOException {
    var groups = new ArrayList<List<Integer>>();
    var drifted = new ArrayList<Integer>();
    for (int device : replicas) {
      Verdict verdict = Verdict.DIFFERENT;
      for (int i = 0; i < groups.size() && verdict == Verdict.DIFFERENT; i++) {
        verdict =
            pairComparer
                .compare(sharded.shardOf(groups.get(i).getFirst()), sharded.shardOf(device), null)
                .verdict();
        if (verdict != Verdict.DIFFERENT) {
          groups.get(i).add(device);
        }
      }
      if (verdict == Verdict.DIFFERENT) {
        groups.add(new ArrayList<>(List.of(device)));
      } else if (verdict == Verdict.CLOSE) {
        drifted.add(device);
      }
    }
    groups.sort(
        Comparator.<List<Integer>>comparingInt(group -> -group.size())
            .thenComparing(
                group -> !rows.get(rowOf(group.getFirst(), actual)).difference.verdict().agrees()));
    String run = actual ? "the actual run" : "the expected run";
    for (List<Integer> minority : groups.subList(1, groups.size())) {
      String reason =
          "its replicas disagree in %s: %s against %s"
              .formatted(
                  run, sharded.formatDevices(minority), sharded.formatDevices(groups.getFirst()));
      minority.forEach(
          device -> markDisagreement(rowOf(device, actual), sharded.rankOf(device), reason));
    }
    if (groups.size() == 1 && !drifted.isEmpty()) {
      int row = rowOf(drifted.getFirst(), actual);
      Difference old = rows.get(row).difference;
      replace(
          row,
          old.position(),
          old.outcome()
              .withWarning(
                  "its replicas are close but not equal in "
                      + run
                      + ", on "
                      + sharded.formatDevices(replicas)));
    }
  }

  private void markDisagreement(int row, int rank, String reason) {
    Difference old = rows.get(row).difference;
    if (old.outcome().reason() == null || !old.outcome().reason().startsWith("its replicas")) {
      replace(
          row,
          new TensorEntry.RunPosition(old.position().step(), rank, old.position().order()),
          old.outcome().asInconsistent(reason));
    }
  }

  private void replace(int row, TensorEntry.RunPosition position, Outcome outcome) {
    ComparedGroups old = rows.get(row);
    rows.set(
        row,
        new ComparedGroups(
            old.expected,
            old.actual,
            new Difference(position, old.expected.entry(), old.actual.entry(), outcome)));
  }

  private int rowOf(int device, boolean actual) {
    for (int i = 0; i < rows.size(); i++) {
      if ((actual ? rows.get(i).actual : rows.get(i).expected).devices().contains(device)) {
        return i;
      }
    }
    return 0;
  }

  /**
   * The rank that holds the worst element. For a table the index is not used, because it counts the
   * expected side's rows only.
   */
  private static @Nullable Integer ownerOf(TensorEntry entry, ShardGroup group, Outcome outcome) {
    Difference.WorstElement worst =
        outcome.metrics() == null || outcome.verdict().agrees() ? null : outcome.metrics().worst();
    return entry.content() instanceof ShardedTensor sharded
        ? sharded.ownerOf(group, worst == null || worst.key() != null ? null : worst.index())
        : entry.position().rank();
  }

  private static boolean isIncomplete(ShardGroup group) {
    return group.entry().content() instanceof TensorEntry.Incomplete;
  }

  private static int shardCount(TensorEntry entry) {
    return entry.content() instanceof ShardedTensor sharded ? sharded.shardCount() : 0;
  }

  private static boolean areShardedAlike(TensorEntry one, TensorEntry other) {
    return one.content() instanceof ShardedTensor first
        && other.content() instanceof ShardedTensor second
        && first.isShardedLike(second);
  }

  private static List<ShardGroup> groupsOf(TensorEntry entry, boolean byShard) {
    if (entry.content() instanceof ShardedTensor sharded) {
      return byShard ? sharded.eachShard() : sharded.eachReplica();
    }
    return List.of(new ShardGroup(entry, List.of()));
  }
}
