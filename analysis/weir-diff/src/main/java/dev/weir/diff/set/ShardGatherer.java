package dev.weir.diff.set;

import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Shard;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Replaces the shards of each tensor by one {@link ShardedTensor} entry. */
final class ShardGatherer {
  private record TensorId(int step, String name) {
    static TensorId of(TensorEntry entry) {
      Shard shard = entry.shard();
      return new TensorId(
          Objects.requireNonNullElse(entry.position().step(), 0),
          shard == null ? entry.name() : shard.wholeName(entry.name()));
    }
  }

  private ShardGatherer() {}

  /**
   * Gathers the chosen entries, each at the place of its first device's shard. A name that is on
   * several meshes is a tensor on each, which belongs to the lowest rank there.
   *
   * @param excerpt whether the entries are those of one rank
   */
  static List<TensorEntry> gather(
      List<TensorEntry> entries, Predicate<TensorEntry> chosen, boolean excerpt) {
    var gathered = new ArrayList<TensorEntry>();
    var byTensor = new LinkedHashMap<TensorId, Map<Set<Integer>, List<TensorEntry>>>();
    for (TensorEntry entry : entries) {
      Shard shard = entry.shard();
      if (shard == null || !entry.isReadable() || !chosen.test(entry)) {
        gathered.add(entry);
      } else {
        Placement placement = shard.placement();
        Set<Integer> mesh = placement == null ? Set.of() : Set.copyOf(placement.whole().members());
        byTensor
            .computeIfAbsent(TensorId.of(entry), _ -> new LinkedHashMap<>())
            .computeIfAbsent(mesh, _ -> new ArrayList<>())
            .add(entry);
      }
    }
    byTensor.forEach(
        (id, meshes) -> {
          for (List<TensorEntry> parts : meshes.values()) {
            var tensor = new ShardedTensor(id.name, parts, excerpt);
            gathered.add(tensor.toEntry(meshes.size() == 1 ? 0 : Collections.min(tensor.ranks())));
          }
        });
    gathered.sort(TensorEntry.ORDER);
    return List.copyOf(gathered);
  }

  /** Whether the PyTorch hook wrote an entry's layout. */
  static boolean isPlaced(TensorEntry entry) {
    return entry.shard() != null && entry.shard().placement() != null;
  }

  /**
   * Selects the DTensors that a program dumped itself, and that two sets spread differently. Parts
   * that have no layout are taken to lie where the other set's do, as in an older dump.
   */
  static Predicate<TensorEntry> spreadDifferently(List<TensorEntry> one, List<TensorEntry> other) {
    if (one.stream().noneMatch(ShardGatherer::isOwnDtensor)) {
      return _ -> false;
    }
    Map<TensorId, Map<Integer, TensorEntry>> own = partsByRank(one);
    Map<TensorId, Map<Integer, TensorEntry>> theirs = partsByRank(other);
    var different = new HashSet<TensorId>();
    own.forEach(
        (id, parts) -> {
          Map<Integer, TensorEntry> counterparts = theirs.getOrDefault(id, Map.of());
          if (!parts.keySet().equals(counterparts.keySet())
              || !parts.keySet().stream()
                  .allMatch(rank -> liesLike(parts.get(rank), counterparts.get(rank)))) {
            different.add(id);
          }
        });
    return entry -> isOwnDtensor(entry) && different.contains(TensorId.of(entry));
  }

  private static boolean isOwnDtensor(TensorEntry entry) {
    return isPlaced(entry) && entry.provenance().role() == null;
  }

  private static boolean liesLike(@Nullable TensorEntry one, @Nullable TensorEntry other) {
    if (one == null || other == null || !one.numeric().shape().equals(other.numeric().shape())) {
      return false;
    }
    Shard first = one.shard();
    Shard second = other.shard();
    return first == null || second == null || first.liesLike(second);
  }

  private static Map<TensorId, Map<Integer, TensorEntry>> partsByRank(List<TensorEntry> entries) {
    var parts = new HashMap<TensorId, Map<Integer, TensorEntry>>();
    for (TensorEntry entry : entries) {
      if (entry.provenance().role() == null && entry.content() instanceof TensorEntry.Numeric) {
        parts
            .computeIfAbsent(TensorId.of(entry), _ -> new HashMap<>())
            .put(Objects.requireNonNullElse(entry.position().rank(), 0), entry);
      }
    }
    return parts;
  }
}
