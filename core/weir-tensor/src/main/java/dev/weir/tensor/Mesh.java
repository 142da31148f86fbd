package dev.weir.tensor;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * All the ranks' devices, as a grid with named dimensions.
 *
 * {@snippet :
 * Mesh mesh = Mesh.of("data", 4).and("model", 2);   // or Mesh.parse("data=4,model=2")
 * }
 *
 * <p>Its devices are numbered from 0 with the last dimension varying fastest, and each rank holds
 * an equal, contiguous range of them. Meshes are immutable.
 */
public final class Mesh {
  private static final int MAX_DEVICES = 1 << 20;

  private final List<String> names;
  private final List<Integer> sizes;

  private Mesh(List<String> names, List<Integer> sizes) {
    this.names = List.copyOf(names);
    this.sizes = List.copyOf(sizes);
  }

  /** A mesh of one dimension, whose name is made of letters, digits and underscores. */
  public static Mesh of(String dimension, int size) {
    return new Mesh(List.of(), List.of()).and(dimension, size);
  }

  /** Parses the format that {@link #toString} returns. */
  public static Mesh parse(String text) {
    var mesh = new Mesh(List.of(), List.of());
    for (String part : text.split(",", -1)) {
      String[] halves = part.split("=", -1);
      if (halves.length != 2 || !halves[1].strip().matches("[0-9]{1,9}")) {
        throw new IllegalArgumentException(
            "`" + text + "` is not a valid mesh, such as data=4,model=2");
      }
      mesh = mesh.and(halves[0].strip(), Integer.parseInt(halves[1].strip()));
    }
    return mesh;
  }

  /** A copy with one more dimension. */
  public Mesh and(String dimension, int size) {
    if (!dimension.matches("\\w+") || names.contains(dimension)) {
      throw new IllegalArgumentException(
          "`"
              + dimension
              + "` cannot name a dimension: it must be new, and of letters, digits and underscores");
    }
    if (size < 1 || size > MAX_DEVICES / size()) {
      throw new IllegalArgumentException(
          "dimension `%s` cannot have the size %s; a mesh has 1 to %s devices"
              .formatted(dimension, size, MAX_DEVICES));
    }
    var moreNames = new ArrayList<>(names);
    var moreSizes = new ArrayList<>(sizes);
    moreNames.add(dimension);
    moreSizes.add(size);
    return new Mesh(moreNames, moreSizes);
  }

  /** Its dimensions' names, in order. */
  public List<String> dimensions() {
    return names;
  }

  /** How many devices it has. */
  public int size() {
    return sizes.stream().reduce(1, Math::multiplyExact);
  }

  /** The number of devices along a dimension. */
  public int size(String dimension) {
    return sizes.get(indexOf(dimension));
  }

  /** A device's coordinate along a dimension, counted from 0. */
  public int coordinate(int device, String dimension) {
    if (device < 0 || device >= size()) {
      throw new IllegalArgumentException("the mesh " + this + " has no device " + device);
    }
    int index = indexOf(dimension);
    return device
        / sizes.subList(index + 1, sizes.size()).stream().reduce(1, Math::multiplyExact)
        % sizes.get(index);
  }

  /** The devices that a rank holds, in a job of {@code ranks} ranks. */
  public List<Integer> devicesOf(int rank, int ranks) {
    if (rank < 0 || rank >= ranks || size() % ranks != 0) {
      throw new IllegalArgumentException(
          "the %s devices of the mesh %s cannot be divided evenly for rank %s of %s"
              .formatted(size(), this, rank, ranks));
    }
    int each = size() / ranks;
    return IntStream.range(rank * each, (rank + 1) * each).boxed().toList();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Mesh mesh && names.equals(mesh.names) && sizes.equals(mesh.sizes);
  }

  @Override
  public int hashCode() {
    return 31 * names.hashCode() + sizes.hashCode();
  }

  /** Such as {@code data=4,model=2}. */
  @Override
  public String toString() {
    return IntStream.range(0, names.size())
        .mapToObj(i -> names.get(i) + "=" + sizes.get(i))
        .collect(Collectors.joining(","));
  }

  private int indexOf(String dimension) {
    if (!names.contains(dimension)) {
      throw new IllegalArgumentException(
          "the mesh " + this + " has no dimension `" + dimension + "`");
    }
    return names.indexOf(dimension);
  }
}
