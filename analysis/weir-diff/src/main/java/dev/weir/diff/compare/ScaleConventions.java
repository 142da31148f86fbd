package dev.weir.diff.compare;

import dev.weir.diff.file.TensorUse;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Dequantizer;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.StoredTensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The names by which checkpoints tie a quantized weight's codes to its scales. */
record ScaleConventions(Map<String, Elements> tensors) {
  private static final Set<DataType> CODE_TYPES =
      Set.of(
          DataType.INT8,
          DataType.UINT8,
          DataType.FLOAT8_E4M3FN,
          DataType.FLOAT8_E4M3FNUZ,
          DataType.FLOAT8_E5M2,
          DataType.FLOAT8_E5M2FNUZ);

  /** In spite of its name, DeepSeek's {@code weight_scale_inv} multiplies the codes too. */
  private static final List<String> SCALES = List.of("_scale", "_scale_inv");

  private static final String ZERO_POINT = "_zero_point";

  /** The side of the usual block. Unlike others, it need not divide the weight's sides. */
  private static final long BLOCK_SIDE = 128;

  private static final List<String> MX_BLOCKS = List.of("_blocks", ".blocks");
  private static final long MX_LENGTH = 32;

  /** Transformers holds these gpt-oss weights transposed, once it has dequantized them. */
  private static final Pattern MX_TRANSPOSED =
      Pattern.compile("experts\\.(gate_up|down)_proj_blocks$");

  private static final Pattern OF_ACTIVATIONS =
      Pattern.compile("\\.((input|output)_(scale(_ub)?|zero_point)|(k|v|kv|activation)_scale)$");

  private static final Pattern PACKED =
      Pattern.compile("\\.(qweight|weight_packed|SCB|weight\\.absmax|weight_scale_2)$");

  /** What a tensor stands for, if its reader or its name says that it holds codes. */
  TensorUse.@Nullable Codes codesOf(String name) {
    Elements elements = tensors.get(name);
    if (elements == null || elements.use() instanceof TensorUse.Constant) {
      return null;
    }
    if (elements.use() instanceof TensorUse.Codes codes) {
      return codes;
    }
    if (!CODE_TYPES.contains(elements.type())) {
      return null;
    }
    String blocks = MX_BLOCKS.stream().filter(name::endsWith).findFirst().orElse(null);
    return blocks == null
        ? affine(name, elements.values())
        : mxfp4(name, blocks, elements.values());
  }

  /** The names of the scales and zero points that a weight's values account for. */
  List<String> scalesOf(String name, TensorUse.Codes codes) {
    if (MX_BLOCKS.contains(codes.suffix())) {
      return Stream.of(mxScales(name)).filter(tensors::containsKey).toList();
    }
    String weight = weightName(name, codes);
    return Stream.concat(
            SCALES.stream().map(weight::concat).filter(tensors::containsKey).limit(1),
            Stream.of(weight + ZERO_POINT).filter(tensors::containsKey))
        .toList();
  }

  static String weightName(String name, TensorUse.Codes codes) {
    return name.endsWith(codes.suffix())
        ? name.substring(0, name.length() - codes.suffix().length())
        : name;
  }

  /** Whether it names a scale for activations, which the unquantized model does not have. */
  static boolean isOfActivations(String name) {
    return OF_ACTIVATIONS.matcher(name).find();
  }

  /** A note if only one side has weights in a packing that is not decoded. */
  static Optional<String> packingNote(List<Difference> tensors) {
    return tensors.stream()
        .filter(each -> !each.isPaired() && PACKED.matcher(each.name()).find())
        .findFirst()
        .map(
            each ->
                "`%s` belongs to a packed weight, as of GPTQ, AWQ or bitsandbytes, which Weir does not decode; dequantize the model with its own library, save it, and compare that"
                    .formatted(each.name()));
  }

  private TensorUse.@Nullable Codes affine(String name, StoredTensor codes) {
    StoredTensor scales =
        SCALES.stream()
            .map(name::concat)
            .filter(tensors::containsKey)
            .findFirst()
            .map(this::valuesOf)
            .orElse(null);
    if (scales == null || scales.type().isIntegral() || scales.type().isComplex()) {
      return null;
    }
    List<Long> block = blockShape(codes.shape(), scales);
    StoredTensor zeroPoints = valuesOf(name + ZERO_POINT);
    // NVFP4 packs two codes in each byte, and has a second scale.
    if (block == null
        || tensors.containsKey(name + "_scale_2")
        || (zeroPoints != null && zeroPoints.length() != scales.length())) {
      return null;
    }
    return new TensorUse.Codes(
        new Dequantizer(codes, scales, zeroPoints, block).values(codes.typeName()), "");
  }

  /** Null if the scales do not fit. Axes that they lack at the end have one scale for all. */
  private static @Nullable List<Long> blockShape(List<Long> shape, StoredTensor scales) {
    List<Long> counts = scales.length() == 1 ? List.of() : scales.shape();
    if (counts.size() > shape.size() || scales.length() == 0 || shape.contains(0L)) {
      return null;
    }
    var block = new ArrayList<Long>();
    for (int axis = 0; axis < shape.size(); axis++) {
      long size = shape.get(axis);
      long count = axis < counts.size() ? counts.get(axis) : 1;
      if (count > 1 && count == Math.ceilDiv(size, BLOCK_SIDE)) {
        block.add(BLOCK_SIDE);
      } else if (size % count == 0) {
        block.add(size / count);
      } else {
        return null;
      }
    }
    return block;
  }

  /** Each block is 16 bytes of float4 codes along the last axis, with a power of two in a byte. */
  private TensorUse.@Nullable Codes mxfp4(String name, String suffix, StoredTensor blocks) {
    StoredTensor exponents = valuesOf(mxScales(name));
    if (exponents == null
        || blocks.type() != DataType.UINT8
        || (exponents.type() != DataType.UINT8 && exponents.type() != DataType.FLOAT8_E8M0FNU)
        || exponents.shape().isEmpty()
        || !blocks
            .shape()
            .equals(Stream.concat(exponents.shape().stream(), Stream.of(MX_LENGTH / 2)).toList())) {
      return null;
    }
    var shape = new ArrayList<>(exponents.shape());
    shape.set(shape.size() - 1, shape.getLast() * MX_LENGTH);
    StoredTensor codes =
        NarrowType.FLOAT4_E2M1FN.packedAlongLastAxis(blocks).reinterpreted(DataType.FLOAT32, shape);
    StoredTensor scales = exponents.withType(DataType.FLOAT8_E8M0FNU);
    StoredTensor values = Dequantizer.perBlock(codes, scales, null, -1, MX_LENGTH).values("MXFP4");
    boolean transposed = shape.size() == 3 && MX_TRANSPOSED.matcher(name).find();
    return new TensorUse.Codes(transposed ? values.swapped(1, 2) : values, suffix);
  }

  private static String mxScales(String blocks) {
    return blocks.replaceFirst("blocks$", "scales");
  }

  private @Nullable StoredTensor valuesOf(String name) {
    Elements elements = tensors.get(name);
    return elements == null ? null : elements.values();
  }
}
