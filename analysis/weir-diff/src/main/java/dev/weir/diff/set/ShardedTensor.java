package dev.weir.diff.set;

import dev.weir.base.rank.RankFormat;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** All the dumped shards of one tensor that has a {@link Layout}, by mesh device. Immutable. */
public final class ShardedTensor implements TensorEntry.Content {
  /**
   * A single shard, or several assembled into a replica, as an entry that can be compared.
   *
   * @param devices the devices whose shards it is made of
   */
  public record ShardGroup(TensorEntry entry, List<Integer> devices) {}

  private final NavigableMap<Integer, TensorEntry> shards = new TreeMap<>();

  private final String name;
  private final Shard shard;
  private final Layout layout;
  private final Mesh mesh;

  /** Why the shards contradict each other, if they do. */
  private final @Nullable String conflict;

  /** The set is one rank's folder, so the other ranks' shards do not count as missing. */
  private final boolean singleRank;

  ShardedTensor(String name, List<TensorEntry> dumps, boolean excerpt) {
    this.name = name;
    this.singleRank = excerpt;
    shard = Objects.requireNonNull(dumps.getFirst().shard());
    layout = shard.layout();
    mesh = layout.mesh();
    String found = null;
    for (TensorEntry entry : dumps) {
      Shard own = Objects.requireNonNull(entry.shard());
      if (!own.layout().equals(layout) || own.ranks() != shard.ranks()) {
        found =
            "rank %s gives it the layout %s, and another %s"
                .formatted(entry.position().rank(), own.layout(), layout);
      } else if (!Objects.equals(wholeOf(own), wholeOf(shard))) {
        found =
            "rank %s holds it as %s, which does not fit another's %s"
                .formatted(entry.position().rank(), own.describe(), shard.describe());
      } else if (shards.putIfAbsent(own.device(), entry) != null) {
        found = "two ranks claim its device " + own.device();
      }
    }
    conflict = found;
  }

  /** The tensor that some entries are the parts of. Each must be readable, and have a shard. */
  public static ShardedTensor of(List<TensorEntry> parts) {
    TensorEntry first = parts.getFirst();
    String name = Objects.requireNonNull(first.shard()).wholeName(first.name());
    return new ShardedTensor(name, parts, false);
  }

  /** The rank of each device of the mesh, whether or not it dumped its shard. */
  public List<Integer> ranks() {
    return IntStream.range(0, mesh.size()).mapToObj(this::rankOf).distinct().toList();
  }

  /** The number of devices that dumped a shard. */
  public int shardCount() {
    return shards.size();
  }

  /** The shard of a device, which must have dumped one. */
  public TensorEntry shardOf(int device) {
    return Objects.requireNonNull(shards.get(device));
  }

  /** Whether two tensors are sharded the same way, so that they can be compared shard by shard. */
  public boolean isShardedLike(ShardedTensor other) {
    return isComplete()
        && other.isComplete()
        && layout.equals(other.layout)
        && shard.ranks() == other.shard.ranks()
        && Objects.equals(wholeOf(shard), wholeOf(other.shard))
        && shards.keySet().equals(other.shards.keySet())
        && (layout.shardedAxes().isEmpty()
            || shards.keySet().stream()
                .allMatch(device -> isSameShard(shards.get(device), other.shards.get(device))));
  }

  /** Each device's shard. */
  public List<ShardGroup> eachShard() {
    return shards.entrySet().stream()
        .map(each -> new ShardGroup(each.getValue(), List.of(each.getKey())))
        .toList();
  }

  /** Each replica of the whole tensor, assembled from its shards. */
  public List<ShardGroup> eachReplica() {
    List<String> replicated = mesh.dimensions().stream().filter(shard::isReplicated).toList();
    return groupBy(IntStream.range(0, mesh.size()).boxed().toList(), replicated).stream()
        .map(this::assembleReplica)
        .toList();
  }

  /** The sets of devices that should hold identical values. */
  public List<List<Integer>> replicaSets() {
    return groupBy(
        shards.keySet(),
        mesh.dimensions().stream().filter(each -> !shard.isReplicated(each)).toList());
  }

  /** The rank that holds a device. */
  public int rankOf(int device) {
    return shard.rankOf(device);
  }

  /** Such as {@code rank 2}, or {@code device 5 of rank 2} where a rank has several. */
  public String formatDevices(List<Integer> devices) {
    String ranks = RankFormat.format(devices.stream().map(this::rankOf).toList());
    return shard.suffix().isEmpty()
        ? ranks
        : RankFormat.format(devices).replace("rank", "device") + " of " + ranks;
  }

  /** The rank that holds an element of a group, or null if that is not a single rank. */
  public @Nullable Integer ownerOf(ShardGroup group, @Nullable List<Long> index) {
    List<Integer> holders = group.devices;
    if (index != null && group.devices.size() > 1 && shard.placement() != null) {
      holders = holders.stream().filter(device -> holds(device, index)).toList();
    } else if (index != null && group.devices.size() > 1) {
      for (Map.Entry<Integer, String> axis : layout.shardedAxes().entrySet()) {
        long rest = index.get(axis.getKey());
        for (List<Integer> slab : groupBy(holders, List.of(axis.getValue()))) {
          holders = slab;
          rest -= shardOf(slab.getFirst()).numeric().shape().get(axis.getKey());
          if (rest < 0) {
            break;
          }
        }
      }
    }
    List<Integer> ranks = holders.stream().map(this::rankOf).distinct().toList();
    return ranks.size() == 1 ? ranks.getFirst() : null;
  }

  private boolean holds(int device, List<Long> index) {
    Shard part = shards.containsKey(device) ? shardOf(device).shard() : null;
    return part != null && part.placement() != null && part.placement().holds(index);
  }

  /** An entry for all of it, at the place of its first shard. */
  TensorEntry toEntry(int rank) {
    TensorEntry first = shards.firstEntry().getValue();
    var position =
        new TensorEntry.RunPosition(first.position().step(), rank, first.position().order());
    return new TensorEntry(name, position, this, first.provenance());
  }

  private boolean isComplete() {
    return conflict == null
        && (singleRank
            || eachReplica().stream()
                .noneMatch(group -> group.entry.content() instanceof TensorEntry.Incomplete));
  }

  private ShardGroup assembleReplica(List<Integer> devices) {
    List<Integer> absent = devices.stream().filter(device -> !shards.containsKey(device)).toList();
    TensorEntry sample = shards.getOrDefault(devices.getFirst(), shards.firstEntry().getValue());
    List<Integer> named = absent.isEmpty() ? devices : absent;
    TensorEntry.Numeric content;
    try {
      content = assemble(devices, absent);
      named = devices.stream().filter(shards::containsKey).toList();
    } catch (IllegalArgumentException mismatch) {
      content =
          new TensorEntry.Incomplete(
              sample.numeric().type(),
              sample.numeric().shape(),
              String.valueOf(mismatch.getMessage()));
    }
    var position =
        new TensorEntry.RunPosition(
            sample.position().step(), rankOf(devices.getFirst()), sample.position().order());
    return new ShardGroup(
        new TensorEntry(name, position, content, withoutArguments(sample.provenance())), named);
  }

  /** With a placement, a rank whose part would be empty need not have dumped it. */
  private TensorEntry.Numeric assemble(List<Integer> devices, List<Integer> absent) {
    if (conflict != null) {
      throw new IllegalArgumentException(conflict);
    }
    Placement.Whole whole = wholeOf(shard);
    try {
      if (whole != null) {
        return reduce(devices, whole, layout.partialDimensions());
      } else if (absent.isEmpty()) {
        return concatenate(devices, List.copyOf(layout.shardedAxes().keySet()));
      }
    } catch (IllegalArgumentException mismatch) {
      if (absent.isEmpty()) {
        throw mismatch;
      }
    }
    throw new IllegalArgumentException(
        "nothing of it was dumped by " + formatDevices(absent) + ", or not with a layout");
  }

  /** Reduces along each partial dimension in turn. The devices that remain hold one whole. */
  private TensorEntry.Numeric reduce(
      List<Integer> devices, Placement.Whole whole, List<String> partial) {
    if (partial.isEmpty()) {
      return PartTiler.tile(
          devices.stream().filter(shards::containsKey).map(this::shardOf).toList());
    }
    List<String> rest = partial.subList(1, partial.size());
    return ShardAssembler.reduce(
        groupBy(devices, List.of(partial.getFirst())).stream()
            .map(each -> reduce(each, whole, rest))
            .toList(),
        whole.reductionOf(partial.getFirst()));
  }

  /**
   * Concatenates along each sharded axis in turn. The devices that remain hold partial sums, or are
   * just one.
   */
  private TensorEntry.Numeric concatenate(List<Integer> devices, List<Integer> axes) {
    if (!axes.isEmpty()) {
      List<List<Integer>> slabs =
          groupBy(
              devices, List.of(Objects.requireNonNull(layout.shardedAxes().get(axes.getFirst()))));
      return ShardAssembler.concatenate(
          collect(slabs.size(), i -> concatenate(slabs.get(i), axes.subList(1, axes.size()))),
          axes.getFirst());
    }
    return ShardAssembler.sum(collect(devices.size(), i -> shardOf(devices.get(i)).numeric()));
  }

  /**
   * Groups devices that have the same coordinates along the given dimensions, in coordinate order.
   */
  private List<List<Integer>> groupBy(Collection<Integer> devices, List<String> dimensions) {
    var groups = new LinkedHashMap<List<Integer>, List<Integer>>();
    for (int device : devices) {
      List<Integer> key =
          dimensions.stream().map(dimension -> mesh.coordinate(device, dimension)).toList();
      groups.computeIfAbsent(key, _ -> new ArrayList<>()).add(device);
    }
    return List.copyOf(groups.values());
  }

  private static Placement.@Nullable Whole wholeOf(Shard shard) {
    return shard.placement() == null ? null : shard.placement().whole();
  }

  private static List<TensorEntry.Numeric> collect(
      int count, IntFunction<TensorEntry.Numeric> factory) {
    return IntStream.range(0, count).mapToObj(factory).toList();
  }

  /**
   * Another run may send a table's rows to other ranks, so the shards of tables never correspond.
   */
  private static boolean isSameShard(@Nullable TensorEntry one, @Nullable TensorEntry other) {
    return one != null
        && other != null
        && one.numeric().shape().equals(other.numeric().shape())
        && Objects.requireNonNull(one.shard()).liesLike(Objects.requireNonNull(other.shard()))
        && !(one.content() instanceof TensorEntry.Elements table && table.keys() != null);
  }

  /**
   * Drops the producer's arguments, because a kernel rightly gets other sizes under another
   * sharding.
   */
  private static Provenance withoutArguments(Provenance provenance) {
    Provenance.Producer producer = provenance.producer();
    return producer == null
        ? provenance
        : provenance.withProducer(
            new Provenance.Producer(
                producer.name(),
                producer.site(),
                producer.traceLine(),
                producer.inputs(),
                producer.otherInputs(),
                null));
  }
}
