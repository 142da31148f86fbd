package dev.weir.diff.source;

import dev.weir.base.rank.RankFormat;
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

/** All the dumps of one tensor that has a layout, by their devices in the mesh. */
public final class ShardedTensor implements TensorEntry.Content {
  /**
   * Something to compare.
   *
   * @param devices those whose parts it is made of
   */
  public record Piece(TensorEntry entry, List<Integer> devices) {}

  public final NavigableMap<Integer, TensorEntry> parts = new TreeMap<>();

  private final String name;
  private final Shard shard;
  private final Layout layout;
  private final Mesh mesh;
  private @Nullable String clash;

  /** It is from one rank's folder, so the other ranks' parts are not lacking. */
  private final boolean excerpt;

  private ShardedTensor(String name, Shard shard, boolean excerpt) {
    this.excerpt = excerpt;
    this.name = name;
    this.shard = shard;
    layout = shard.layout();
    mesh = layout.mesh();
  }

  /** Makes each such tensor one entry, where its first part was. */
  public static void gather(TensorSet side) {
    List<TensorEntry> entries = side.entries;
    var spreads = new LinkedHashMap<List<Object>, ShardedTensor>();
    for (TensorEntry entry : entries) {
      Shard shard = entry.shard();
      if (shard != null) {
        String name = shard.wholeName(entry.name());
        spreads
            .computeIfAbsent(
                List.of(Objects.requireNonNullElse(entry.place().step(), 0), name),
                _ -> new ShardedTensor(name, shard, side.isOneRank))
            .add(entry, shard);
      }
    }
    entries.removeIf(entry -> entry.shard() != null);
    for (ShardedTensor spread : spreads.values()) {
      TensorEntry first = spread.parts.firstEntry().getValue();
      entries.add(
          new TensorEntry(
              spread.name,
              new TensorEntry.Place(first.place().step(), 0, first.place().order()),
              spread,
              first.provenance()));
    }
    entries.sort(TensorEntry.ORDER);
  }

  /** Whether the two are cut up alike, so that each part can be compared with its like. */
  public boolean isCutLike(ShardedTensor other) {
    return isSound()
        && other.isSound()
        && layout.equals(other.layout)
        && shard.ranks() == other.shard.ranks()
        && parts.keySet().equals(other.parts.keySet())
        && (layout.shardedAxes().isEmpty()
            || parts.keySet().stream()
                .allMatch(device -> isLike(parts.get(device), other.parts.get(device))));
  }

  /** Each device's part. */
  public List<Piece> eachPart() {
    return parts.entrySet().stream()
        .map(part -> new Piece(part.getValue(), List.of(part.getKey())))
        .toList();
  }

  /** Each replica of the whole tensor. */
  public List<Piece> eachWhole() {
    List<String> replicated =
        mesh.dimensions().stream().filter(dimension -> !isUsed(dimension)).toList();
    return groups(IntStream.range(0, mesh.size()).boxed().toList(), replicated).stream()
        .map(this::whole)
        .toList();
  }

  /** The sets of devices that should hold the very same. */
  public List<List<Integer>> replicaSets() {
    return groups(parts.keySet(), mesh.dimensions().stream().filter(this::isUsed).toList());
  }

  /** The rank that holds a device. */
  public int rankOf(int device) {
    return shard.rankOf(device);
  }

  /** Such as {@code rank 2}, or {@code device 5 of rank 2} where a rank has several. */
  public String spell(List<Integer> devices) {
    String ranks = RankFormat.format(devices.stream().map(this::rankOf).toList());
    return shard.suffix().isEmpty()
        ? ranks
        : RankFormat.format(devices).replace("rank", "device") + " of " + ranks;
  }

  /** The rank from which an element of a piece comes, if that is a single one. */
  public @Nullable Integer ownerOf(Piece piece, @Nullable List<Long> index) {
    List<Integer> holders = piece.devices;
    if (index != null && piece.devices.size() > 1) {
      for (Map.Entry<Integer, String> axis : layout.shardedAxes().entrySet()) {
        long rest = index.get(axis.getKey());
        for (List<Integer> slab : groups(holders, List.of(axis.getValue()))) {
          holders = slab;
          rest -=
              Objects.requireNonNull(parts.get(slab.getFirst())).known().shape().get(axis.getKey());
          if (rest < 0) {
            break;
          }
        }
      }
    }
    List<Integer> ranks = holders.stream().map(this::rankOf).distinct().toList();
    return ranks.size() == 1 ? ranks.getFirst() : null;
  }

  private boolean isSound() {
    return clash == null
        && (excerpt
            || eachWhole().stream()
                .noneMatch(piece -> piece.entry.content() instanceof TensorEntry.Incomplete));
  }

  private void add(TensorEntry entry, Shard its) {
    if (!its.layout().equals(layout) || its.ranks() != shard.ranks()) {
      clash =
          "rank %s gives it the layout %s, and another %s"
              .formatted(entry.place().rank(), its.layout(), layout);
    } else if (parts.putIfAbsent(its.device(), entry) != null) {
      clash = "two ranks claim its device " + its.device();
    }
  }

  private Piece whole(List<Integer> devices) {
    List<Integer> absent = devices.stream().filter(device -> !parts.containsKey(device)).toList();
    TensorEntry sample = parts.getOrDefault(devices.getFirst(), parts.firstEntry().getValue());
    TensorEntry.Known content;
    try {
      if (clash != null || !absent.isEmpty()) {
        throw new IllegalArgumentException(
            clash != null
                ? clash
                : "nothing of it was dumped by " + spell(absent) + ", or not with a layout");
      }
      content = assemble(devices, List.copyOf(layout.shardedAxes().keySet()));
    } catch (IllegalArgumentException misfit) {
      content =
          new TensorEntry.Incomplete(
              sample.known().type(), sample.known().shape(), String.valueOf(misfit.getMessage()));
    }
    var place =
        new TensorEntry.Place(
            sample.place().step(), rankOf(devices.getFirst()), sample.place().order());
    return new Piece(
        new TensorEntry(name, place, content, unsized(sample.provenance())),
        absent.isEmpty() ? devices : absent);
  }

  /** What is left when every axis is put together are the terms of a sum, or just one. */
  private TensorEntry.Known assemble(List<Integer> devices, List<Integer> axes) {
    if (!axes.isEmpty()) {
      List<List<Integer>> slabs =
          groups(
              devices, List.of(Objects.requireNonNull(layout.shardedAxes().get(axes.getFirst()))));
      return ShardAssembler.concatenate(
          each(slabs.size(), i -> assemble(slabs.get(i), axes.subList(1, axes.size()))),
          axes.getFirst());
    }
    return ShardAssembler.sum(
        each(devices.size(), i -> Objects.requireNonNull(parts.get(devices.get(i))).known()));
  }

  /** The devices that agree along some dimensions, in the order of their coordinates. */
  private List<List<Integer>> groups(Collection<Integer> devices, List<String> dimensions) {
    var groups = new LinkedHashMap<List<Integer>, List<Integer>>();
    for (int device : devices) {
      List<Integer> key =
          dimensions.stream().map(dimension -> mesh.coordinate(device, dimension)).toList();
      groups.computeIfAbsent(key, _ -> new ArrayList<>()).add(device);
    }
    return List.copyOf(groups.values());
  }

  private boolean isUsed(String dimension) {
    return layout.shardedAxes().containsValue(dimension)
        || layout.partialDimensions().contains(dimension);
  }

  private static List<TensorEntry.Known> each(int count, IntFunction<TensorEntry.Known> part) {
    return IntStream.range(0, count).mapToObj(part).toList();
  }

  /** A table's rows may go to other ranks in another run, so tables are never alike. */
  private static boolean isLike(@Nullable TensorEntry one, @Nullable TensorEntry other) {
    return one != null
        && other != null
        && one.known().shape().equals(other.known().shape())
        && !(one.content() instanceof TensorEntry.Elements table && table.keys() != null);
  }

  /** A kernel is rightly given other sizes when the tensor is cut otherwise. */
  private static Provenance unsized(Provenance known) {
    Provenance.Producer by = known.producer();
    return by == null
        ? known
        : known.by(
            new Provenance.Producer(
                by.name(), by.site(), by.traceLine(), by.inputs(), by.otherInputs(), null));
  }
}
