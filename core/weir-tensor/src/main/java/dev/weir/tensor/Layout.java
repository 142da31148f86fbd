package dev.weir.tensor;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * How one tensor is distributed over a {@link Mesh}. Along each dimension of the mesh the devices
 * hold shards of one axis, partial sums, or replicas.
 *
 * {@snippet :
 * Layout weights = Layout.replicated(mesh);
 * Layout batch = weights.sharded(0, "data");
 * Layout gradient = weights.partial("data");
 * }
 *
 * <p>Shards are in the order of their devices, and may have any sizes. Layouts are immutable.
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

  /** The layout in which every device holds the whole tensor. */
  public static Layout replicated(Mesh mesh) {
    return new Layout(
        Objects.requireNonNull(mesh, "mesh"), new TreeMap<>(), List.of(), OptionalInt.empty());
  }

  /** A copy in which an axis of the tensor is sharded along a dimension of the mesh. */
  public Layout sharded(int axis, String dimension) {
    requireUnused(dimension);
    if (axis < 0 || axes.containsKey(axis)) {
      throw new IllegalArgumentException("axis " + axis + " cannot be sharded in " + this);
    }
    var more = new TreeMap<>(axes);
    more.put(axis, dimension);
    return new Layout(mesh, more, partial, device);
  }

  /** A copy in which the tensor is the sum of what the devices along a dimension hold. */
  public Layout partial(String dimension) {
    requireUnused(dimension);
    return new Layout(
        mesh,
        axes,
        Stream.concat(partial.stream(), Stream.of(dimension)).sorted().toList(),
        device);
  }

  /**
   * A copy that names the mesh device which holds the shard. A dump needs this only for a host
   * tensor, when each rank has several devices.
   */
  public Layout on(int meshDevice) {
    var _ = mesh.coordinate(meshDevice, mesh.dimensions().getFirst());
    return new Layout(mesh, axes, partial, OptionalInt.of(meshDevice));
  }

  /** Its mesh. */
  public Mesh mesh() {
    return mesh;
  }

  /** The mesh dimension of each sharded axis. */
  public SortedMap<Integer, String> shardedAxes() {
    return axes;
  }

  /** The mesh dimensions along which the devices hold partial sums. */
  public List<String> partialDimensions() {
    return partial;
  }

  /** The device that {@link #on} named, if any. */
  public OptionalInt device() {
    return device;
  }

  /**
   * The index at which a device's shard starts, if an axis of {@code size} elements is split as
   * evenly as possible, with the longer shards first.
   */
  public long start(int axis, long size, int meshDevice) {
    return shardBoundary(axis, size, meshDevice, 0);
  }

  /** The length of the shard that {@link #start} locates. */
  public long length(int axis, long size, int meshDevice) {
    return shardBoundary(axis, size, meshDevice, 1) - shardBoundary(axis, size, meshDevice, 0);
  }

  /** Compares layouts, ignoring the device that {@link #on} named. */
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

  private long shardBoundary(int axis, long size, int meshDevice, int past) {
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
