package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Affine dequantization, {@code (code - zeroPoint) * scale}, with a scale for each block of codes.
 *
 * @param codes integers or narrow floats
 * @param scales one for each block, in row-major order; their shape is ignored
 * @param zeroPoints one for each block, or one for all; null for zero
 * @param blockShape the size of a block along each axis; the last block of an axis may be smaller
 */
public record Dequantizer(
    StoredTensor codes,
    StoredTensor scales,
    @Nullable StoredTensor zeroPoints,
    List<Long> blockShape) {
  /** Throws {@link IllegalArgumentException} if the parts do not fit together. */
  public Dequantizer {
    var _ = CodeGrid.of(codes);
    blockShape = List.copyOf(blockShape);
    if (blockShape.size() != codes.shape().size() || blockShape.stream().anyMatch(n -> n < 1)) {
      throw new IllegalArgumentException(
          "%s cannot be quantized in blocks of %s".formatted(codes, blockShape));
    }
    long blocks = Shapes.length(blockCounts(codes.shape(), blockShape));
    if (codes.length() > 0 && (scales.length() != blocks || scales.type().isComplex())) {
      throw new IllegalArgumentException(
          "%s needs %s scales, and has %s".formatted(codes, blocks, scales));
    }
    if (zeroPoints != null && zeroPoints.length() != 1 && zeroPoints.length() != scales.length()) {
      throw new IllegalArgumentException(
          "%s has %s scales, and %s zero points"
              .formatted(codes, scales.length(), zeroPoints.length()));
    }
  }

  /** One scale for the whole tensor. */
  public static Dequantizer perTensor(
      StoredTensor codes, StoredTensor scale, @Nullable StoredTensor zeroPoint) {
    return new Dequantizer(codes, scale, zeroPoint, wholeShape(codes));
  }

  /** One scale for each index along an axis, which counts from the end if it is negative. */
  public static Dequantizer perAxis(
      StoredTensor codes, StoredTensor scales, @Nullable StoredTensor zeroPoints, long axis) {
    var block = new ArrayList<>(wholeShape(codes));
    block.set(checkedAxis(codes, axis), 1L);
    return new Dequantizer(codes, scales, zeroPoints, block);
  }

  /** One scale for each run of {@code length} codes along an axis. */
  public static Dequantizer perBlock(
      StoredTensor codes,
      StoredTensor scales,
      @Nullable StoredTensor zeroPoints,
      long axis,
      long length) {
    var block = new ArrayList<>(codes.shape().stream().map(_ -> 1L).toList());
    block.set(checkedAxis(codes, axis), length);
    return new Dequantizer(codes, scales, zeroPoints, block);
  }

  /** The values as float32, decoded lazily, with an encoding of the given name. */
  public StoredTensor values(String name) {
    CodeGrid grid = CodeGrid.of(codes);
    var quantization =
        new Quantization.Affine(
            new DequantizedStorage(this, grid, true), grid.levels(), span(), roundoff());
    return StoredTensor.packed(
            DataType.FLOAT32, codes.shape(), new DequantizedStorage(this, grid, false))
        .withEncoding(Encoding.quantized(name, quantization));
  }

  /** The number of blocks along each axis. */
  List<Long> blockCounts() {
    return blockCounts(codes.shape(), blockShape);
  }

  /** A quantizer divides in its scale's type, and may round the scale to it afterwards. */
  private double roundoff() {
    return switch (scales.type()) {
      case BFLOAT16 -> 0x1p-7;
      case FLOAT16 -> 0x1p-10;
      default -> 0x1p-21;
    };
  }

  /** The length of the shortest runs of elements that hold only whole blocks. */
  private long span() {
    List<Long> shape = codes.shape();
    for (int axis = 0; axis < shape.size(); axis++) {
      long block = blockShape.get(axis);
      if (block > 1) {
        long rows = shape.get(axis) % block == 0 ? block : shape.get(axis);
        return Math.max(1, rows * Shapes.length(shape.subList(axis + 1, shape.size())));
      }
    }
    return 1;
  }

  private static List<Long> blockCounts(List<Long> shape, List<Long> blockShape) {
    return IntStream.range(0, shape.size())
        .mapToObj(axis -> Math.ceilDiv(shape.get(axis), blockShape.get(axis)))
        .toList();
  }

  private static List<Long> wholeShape(StoredTensor codes) {
    return codes.shape().stream().map(size -> Math.max(1, size)).toList();
  }

  private static int checkedAxis(StoredTensor codes, long axis) {
    int axes = codes.shape().size();
    if (axis < -axes || axis >= axes) {
      throw new IllegalArgumentException(
          "%s cannot be quantized along axis %s".formatted(codes, axis));
    }
    return Math.floorMod(axis, axes);
  }
}
