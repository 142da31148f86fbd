package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Identifies the shard of a distributed tensor that a dump holds.
 *
 * @param device the shard's device number in the mesh
 * @param ranks the number of ranks that share the mesh
 * @param placement null unless the PyTorch hook wrote it
 */
public record Shard(Layout layout, int device, int ranks, @Nullable Placement placement) {
  /** Creates a shard that its layout alone describes. */
  public Shard(Layout layout, int device, int ranks) {
    this(layout, device, ranks, null);
  }

  /**
   * The shard that one of a rank's devices holds.
   *
   * @param local the index of that device among the rank's, or -1 for the host
   * @throws IllegalArgumentException if the layout does not fit the ranks or the shape
   */
  public static Shard of(Layout layout, List<Long> shape, int rank, int ranks, int local) {
    List<Integer> own = layout.mesh().devicesOf(rank, ranks);
    boolean explicit = layout.device().isPresent();
    if (explicit
        ? !own.contains(layout.device().getAsInt())
        : own.size() > 1 && (local < 0 || local >= own.size())) {
      throw new IllegalArgumentException(
          "rank %s of %s holds the devices %s of the mesh %s; say with Layout.on which of those has this tensor"
              .formatted(rank, ranks, own, layout.mesh()));
    }
    int device = explicit ? layout.device().getAsInt() : own.get(own.size() == 1 ? 0 : local);
    return new Shard(layout, device, ranks).requireFits(shape);
  }

  /** The rank that holds a device of the mesh. */
  public int rankOf(int meshDevice) {
    return placement == null || placement.whole().members().isEmpty()
        ? meshDevice / (layout.mesh().size() / ranks)
        : placement.whole().members().get(meshDevice);
  }

  /** Whether the devices along a dimension of the mesh hold replicas. */
  public boolean isReplicated(String dimension) {
    return placement != null
        ? placement.whole().replicated().contains(dimension)
        : !layout.shardedAxes().containsValue(dimension)
            && !layout.partialDimensions().contains(dimension);
  }

  /** Whether another part has the same place in its tensor, as far as their placements tell. */
  public boolean liesLike(Shard other) {
    return placement == null
        || other.placement == null
        || (placement.ranges().equals(other.placement.ranges())
            && placement.whole().shape().equals(other.placement.whole().shape())
            && placement.whole().reductions().equals(other.placement.whole().reductions())
            && layout.partialDimensions().size() == other.layout.partialDimensions().size());
  }

  /** Such as {@code [16:32, :] of [32, 16], replica over data=2}. */
  public String describe() {
    var phrases = new ArrayList<String>();
    if (placement != null && !placement.ranges().isEmpty()) {
      phrases.add(placement.describeRanges());
    }
    Mesh mesh = layout.mesh();
    for (String dimension : mesh.dimensions()) {
      String over = " over " + dimension + "=" + mesh.size(dimension);
      if (isReplicated(dimension)) {
        phrases.add("replica" + over);
      } else if (layout.partialDimensions().contains(dimension)) {
        String reduction = placement == null ? "sum" : placement.whole().reductionOf(dimension);
        phrases.add("partial " + reduction + over);
      } else if (placement == null) {
        phrases.add("shard " + mesh.coordinate(device, dimension) + over);
      }
    }
    return String.join(", ", phrases);
  }

  /**
   * The suffix that distinguishes this shard's name from those of the rank's other devices, if it
   * has any.
   */
  public String suffix() {
    return layout.mesh().size() == ranks ? "" : "@" + device;
  }

  /** The name of the whole tensor, given the name of this shard. */
  public String wholeName(String name) {
    return suffix().isEmpty() ? name : name.replaceFirst(suffix() + "(?=(#[0-9]+)?$)", "");
  }

  /** The shard as JSON, for the index. */
  public Members toJson() {
    Members members =
        new Members()
            .put("mesh", layout.mesh().toString())
            .put("sharded", layout.shardedAxes())
            .put("partial", layout.partialDimensions())
            .put("device", device)
            .put("ranks", ranks);
    return placement == null ? members : placement.addTo(members);
  }

  static Shard from(Json json, List<Long> shape, ProvenanceJson shared) {
    Layout layout = Layout.replicated(Mesh.parse(json.get("mesh").string()));
    for (Map.Entry<String, Json> axis : json.get("sharded").members().entrySet()) {
      if (!axis.getKey().matches("[0-9]{1,2}")) {
        throw json.get("sharded").unexpectedValue("an object whose keys are axes");
      }
      layout = layout.sharded(Integer.parseInt(axis.getKey()), axis.getValue().string());
    }
    for (String dimension : json.get("partial").strings()) {
      layout = layout.partial(dimension);
    }
    int device = json.get("device").intCount();
    int ranks = json.get("ranks").intCount();
    var _ = layout.mesh().devicesOf(0, ranks);
    if (json.get("shape").isNull()) {
      return new Shard(layout.on(device), device, ranks).requireFits(shape);
    }
    if (ranks != layout.mesh().size()) {
      throw json.get("ranks").unexpectedValue("the size of the mesh " + layout.mesh());
    }
    return new Shard(layout.on(device), device, ranks, Placement.from(json, layout, shared));
  }

  private Shard requireFits(List<Long> shape) {
    if (!layout.shardedAxes().tailMap(shape.size()).isEmpty()) {
      throw new IllegalArgumentException(
          "the shape " + shape + " lacks an axis of the layout " + layout);
    }
    return this;
  }
}
