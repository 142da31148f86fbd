package dev.weir.tensor;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * How one tensor is spread over a {@link Mesh}. Along each dimension of the mesh the devices hold
 * shards of one axis, or terms of a sum, or else replicas.
 *
 * {@snippet :
 * Layout weights = Layout.replicated(mesh);
 * Layout batch = weights.sharded(0, "data");
 * Layout gradient = weights.partial("data");
 * }
 *
 * <p>Shards lie in the order of their devices, and may have any sizes. It is immutable.
 */
public final class Layout {
  private final Mesh mesh;
  private final SortedMap<Integer, String> axes;
  private final List<String> partial;
  private final OptionalInt device;

  private Layout(
      Mesh mesh, SortedMap<Integer, String> axes, List<String> partial, OptionalInt device) {
    this.mesh = mesh;
    this.axes = Collections.unmodifiableSortedMap(axes);
    this.partial = partial;
    this.device = device;
  }

  /** Every device holds all of it. */
  public static Layout replicated(Mesh mesh) {
    return new Layout(
        Objects.requireNonNull(mesh, "mesh"), new TreeMap<>(), List.of(), OptionalInt.empty());
  }

  /** The same, with an axis of the tensor cut up along a dimension of the mesh. */
  public Layout sharded(int axis, String dimension) {
    requireUnused(dimension);
    if (axis < 0 || axes.containsKey(axis)) {
      throw new IllegalArgumentException("axis " + axis + " cannot be sharded in " + this);
    }
    var more = new TreeMap<>(axes);
    more.put(axis, dimension);
    return new Layout(mesh, more, partial, device);
  }

  /** The same, where the tensor is the sum of what the devices along a dimension hold. */
  public Layout partial(String dimension) {
    requireUnused(dimension);
    return new Layout(
        mesh,
        axes,
        Stream.concat(partial.stream(), Stream.of(dimension)).sorted().toList(),
        device);
  }

  /**
   * The same, as one device of the mesh holds it. A dump needs this only for a tensor of the host's
   * where each rank has several devices.
   */
  public Layout on(int meshDevice) {
    var _ = mesh.coordinate(meshDevice, mesh.dimensions().getFirst());
    return new Layout(mesh, axes, partial, OptionalInt.of(meshDevice));
  }

  /** Its mesh. */
  public Mesh mesh() {
    return mesh;
  }

  /** The dimension along which each sharded axis is cut. */
  public SortedMap<Integer, String> shardedAxes() {
    return axes;
  }

  /** The dimensions along which it is summed. */
  public List<String> partialDimensions() {
    return partial;
  }

  /** What {@link #on} gave. */
  public OptionalInt device() {
    return device;
  }

  /**
   * Where a device's shard starts, if an axis of so many elements is cut as evenly as can be, with
   * the longer shards first.
   */
  public long start(int axis, long size, int meshDevice) {
    return edge(axis, size, meshDevice, 0);
  }

  /** How long that shard is. */
  public long length(int axis, long size, int meshDevice) {
    return edge(axis, size, meshDevice, 1) - edge(axis, size, meshDevice, 0);
  }

  /** Layouts are equal whichever device they are {@link #on}. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Layout layout
        && mesh.equals(layout.mesh)
        && axes.equals(layout.axes)
        && partial.equals(layout.partial);
  }

  @Override
  public int hashCode() {
    return Objects.hash(mesh, axes, partial);
  }

  @Override
  public String toString() {
    return "mesh "
        + mesh
        + (axes.isEmpty() ? "" : " sharded " + axes)
        + (partial.isEmpty() ? "" : " partial " + partial);
  }

  private long edge(int axis, long size, int meshDevice, int past) {
    String dimension = axes.get(axis);
    long parts = dimension == null ? 1 : mesh.size(dimension);
    long part = (dimension == null ? 0L : mesh.coordinate(meshDevice, dimension)) + past;
    return part * (size / parts) + Math.min(part, size % parts);
  }

  private void requireUnused(String dimension) {
    var _ = mesh.size(dimension);
    if (axes.containsValue(dimension) || partial.contains(dimension)) {
      throw new IllegalArgumentException(
          "dimension `" + dimension + "` is already used in " + this);
    }
  }
}
