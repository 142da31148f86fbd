package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.tensor.Layout;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Sketch;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where a part lies in its whole tensor, as the PyTorch hook states it. That covers more than a
 * {@link Layout} can: any ranks in any order, and an axis that several dimensions split.
 *
 * @param ranges the indices that the part holds of each sharded axis, in its own order
 * @param checksum of the part's elements, so that replicas can be compared without reading them
 * @param share the part's contribution to the signed sums of the whole
 */
public record Placement(
    Whole whole,
    SortedMap<Integer, List<Range>> ranges,
    @Nullable String checksum,
    @Nullable SignedSums share) {
  /**
   * What all the parts of a tensor have in common.
   *
   * @param members the rank of each device of the mesh; empty if that is the device's own number
   * @param flat whether a part is a range of all the elements, in row-major order
   * @param replicated the dimensions of the mesh along which the devices hold replicas
   * @param reductions the operation of each partial dimension that is not a sum, such as {@code
   *     avg}
   */
  public record Whole(
      List<Integer> members,
      List<Long> shape,
      boolean flat,
      List<String> replicated,
      Map<String, String> reductions) {
    /** The shape whose axes the ranges refer to. */
    public List<Long> dividedShape() {
      return flat ? List.of(Shapes.length(shape)) : shape;
    }

    /** The operation that combines the values along a partial dimension. */
    public String reductionOf(String dimension) {
      return reductions.getOrDefault(dimension, "sum");
    }
  }

  /** Some consecutive indices of an axis. */
  public record Range(long start, long length) {
    /** The index after the last. */
    public long end() {
      return start + length;
    }

    @Override
    public String toString() {
      return start + ":" + end();
    }
  }

  /** A probe and a sketch, in which each element has the sign of its index in the whole. */
  public record SignedSums(double probe, Sketch sketch) {}

  /** Whether the part holds the element that has an index in the whole. */
  public boolean holds(List<Long> index) {
    long flatIndex = 0;
    for (int axis = 0; axis < index.size(); axis++) {
      flatIndex = flatIndex * whole.shape.get(axis) + index.get(axis);
    }
    List<Long> divided = whole.flat ? List.of(flatIndex) : index;
    return ranges.entrySet().stream()
        .allMatch(axis -> contains(axis.getValue(), divided.get(axis.getKey())));
  }

  /** Such as {@code [16:32, :] of [32, 16]}. */
  public String describeRanges() {
    String[] axes = new String[whole.dividedShape().size()];
    for (int axis = 0; axis < axes.length; axis++) {
      List<Range> held = ranges.get(axis);
      axes[axis] =
          held == null
              ? ":"
              : held.isEmpty()
                  ? "0:0"
                  : held.stream().map(Range::toString).collect(Collectors.joining("+"));
    }
    return (whole.flat ? "elements " : "") + List.of(axes) + " of " + whole.shape;
  }

  Members addTo(Members layout) {
    var held = new TreeMap<Integer, List<List<Long>>>();
    ranges.forEach(
        (axis, each) ->
            held.put(axis, each.stream().map(one -> List.of(one.start, one.length)).toList()));
    return layout
        .put("shape", whole.shape)
        .putIfNotNull("members", whole.members.isEmpty() ? null : whole.members)
        .putIfNotNull("ranges", held.isEmpty() ? null : held)
        .putIfNotNull("flat", whole.flat ? true : null)
        .putIfNotNull("replicated", whole.replicated.isEmpty() ? null : whole.replicated)
        .putIfNotNull("reduce", whole.reductions.isEmpty() ? null : whole.reductions)
        .putIfNotNull("checksum", checksum)
        .putIfNotNull("probe", share == null ? null : share.probe)
        .putIfNotNull("sketch", share == null ? null : share.sketch.sums());
  }

  static Placement from(Json json, Layout layout, ProvenanceJson shared) {
    Whole whole = shared.share(parseWhole(json, layout));
    var ranges = new TreeMap<Integer, List<Range>>();
    for (Map.Entry<String, Json> each : json.get("ranges").members().entrySet()) {
      int axis = each.getKey().matches("[0-9]{1,2}") ? Integer.parseInt(each.getKey()) : -1;
      if (axis < 0 || axis >= whole.dividedShape().size()) {
        throw json.get("ranges").unexpectedValue("an object whose keys are axes of the whole");
      }
      long size = whole.dividedShape().get(axis);
      ranges.put(axis, each.getValue().items().stream().map(one -> parseRange(one, size)).toList());
    }
    Json sketch = json.get("sketch");
    return new Placement(
        whole,
        shared.share(ranges),
        json.get("checksum").optionalString(),
        sketch.isNull()
            ? null
            : new SignedSums(json.get("probe").number(), StatisticsJson.parseSketch(sketch)));
  }

  private static Whole parseWhole(Json json, Layout layout) {
    List<Integer> members = json.get("members").items().stream().map(Json::intCount).toList();
    int devices = layout.mesh().size();
    if (!members.isEmpty()
        && (members.size() != devices || Set.copyOf(members).size() != devices)) {
      throw json.get("members").unexpectedValue("a list of " + devices + " different ranks");
    }
    List<String> replicated = json.get("replicated").strings();
    if (!layout.mesh().dimensions().containsAll(replicated)) {
      throw json.get("replicated").unexpectedValue("a list of dimensions of " + layout.mesh());
    }
    var reductions = new TreeMap<String, String>();
    json.get("reduce").members().forEach((name, how) -> reductions.put(name, how.string()));
    List<Long> shape = json.get("shape").counts();
    var _ = Shapes.length(shape);
    boolean flat = Boolean.TRUE.equals(json.get("flat").value());
    return new Whole(members, shape, flat, replicated, reductions);
  }

  private static Range parseRange(Json json, long size) {
    List<Long> pair = json.counts();
    if (pair.size() != 2 || pair.getLast() > size - pair.getFirst()) {
      throw json.unexpectedValue("a start and a length, within an axis of size " + size);
    }
    return new Range(pair.getFirst(), pair.getLast());
  }

  private static boolean contains(List<Range> ranges, long index) {
    return ranges.stream().anyMatch(range -> range.start <= index && index < range.end());
  }
}
