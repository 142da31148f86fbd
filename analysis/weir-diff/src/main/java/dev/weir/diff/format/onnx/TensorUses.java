package dev.weir.diff.format.onnx;

import dev.weir.diff.file.TensorUse;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Dequantizer;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.StoredTensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Works out from a graph's nodes which stored tensors are quantized weights, and which are only
 * constants. The operators are those that ONNX Runtime's quantizers write.
 */
final class TensorUses {
  /** What the quantizers add to a weight's name. */
  private static final Pattern SUFFIX = Pattern.compile("(_quantized|(_DQ)?_Q[248])$");

  /** A parameter or a buffer, such as {@code block.0.alpha}. */
  private static final Pattern MODULE_MEMBER = Pattern.compile("[\\w.]+\\.[A-Za-z_]\\w*");

  /** PyTorch names a mask or a table that it has folded after the last operator. */
  private static final Pattern FOLDED =
      Pattern.compile("(where|masked_fill|tri[lu]|unsqueeze|expand|slice|_to_copy)(_[0-9]+)?");

  /** What the dynamic quantizer makes of a Gemm, whose weight it transposes. */
  private static final Pattern REPLACES_GEMM =
      Pattern.compile("MatMulInteger|DynamicQuantizeMatMul");

  /** Operators that only move codes, so that one scale for all still applies after them. */
  private static final Set<String> REARRANGING =
      Set.of("Gather", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze");

  private static final Set<String> LAYERS = Set.of("Conv", "ConvTranspose", "Gemm", "MatMul");

  private static final int MAX_NODES_BETWEEN = 8;

  /** A bias's scales are computed on the heap. */
  private static final long MAX_BIAS_SCALES = 1 << 20;

  /** Builds the values of codes from their scales and zero points. */
  @FunctionalInterface
  private interface Scheme {
    StoredTensor apply(StoredTensor codes, StoredTensor scales, @Nullable StoredTensor zeroPoints);
  }

  private final List<GraphNode> nodes;
  private final GraphScope scope;
  private final Map<String, GraphNode> producers = new HashMap<>();
  private final Map<String, GraphNode> firstConsumers = new HashMap<>();

  TensorUses(List<GraphNode> nodes, GraphScope scope) {
    this.nodes = nodes;
    this.scope = scope;
    for (GraphNode node : nodes) {
      producers.put(node.output(), node);
      node.inputs().forEach(input -> firstConsumers.putIfAbsent(input, node));
    }
  }

  /** Marks the tensors in the scope. */
  void mark() {
    for (GraphNode node : nodes) {
      for (String input : node.inputs()) {
        if (scope.valuesOf(input).filter(values -> isConstant(input, values)).isPresent()) {
          scope.mark(input, TensorUse.CONSTANT);
        }
      }
      markWeights(node);
      markQuantized(node);
    }
  }

  /**
   * Whether an initializer's metadata, from PyTorch's exporter, says that no state_dict has it: it
   * is a buffer that is not saved, or was computed from several values, as a causal mask is.
   */
  static boolean isExportersConstant(Map<String, String> metadata) {
    String input = "pkg.torch.export.graph_signature.InputSpec.";
    return metadata.getOrDefault("pkg.onnxscript.optimizer.folded_from", "").contains(",")
        || metadata.getOrDefault(input + "persistent", "").equals("False")
        || metadata.getOrDefault(input + "kind", "").equals("CONSTANT_TENSOR");
  }

  /** Some exporters store as initializers what others put in Constant nodes. */
  private static boolean isConstant(String name, StoredTensor tensor) {
    boolean scalarOrIndices =
        tensor.shape().isEmpty() || (tensor.type() == DataType.INT64 && tensor.shape().size() == 1);
    return FOLDED.matcher(name).matches()
        || (scalarOrIndices && !MODULE_MEMBER.matcher(name).matches());
  }

  /** A layer's weight is one even in a Constant node, where some converters put them all. */
  private void markWeights(GraphNode node) {
    if (LAYERS.contains(node.operator())
        && scope.valuesOf(node.input(1)).filter(weight -> weight.shape().size() > 1).isPresent()) {
      scope.mark(node.input(1), TensorUse.VALUE);
    }
  }

  private void markQuantized(GraphNode node) {
    String operator = node.operator().replace("com.microsoft.", "");
    switch (operator) {
      case "QuantizeLinear" -> markConstants(node.input(1), node.input(2));
      case "DequantizeLinear" -> markDequantized(node);
      case "MatMulInteger" -> markCodes(node.input(1), scaleAfter(node), node.input(3), along(-1));
      case "ConvInteger" -> markCodes(node.input(1), scaleAfter(node), node.input(3), along(0));
      case "DynamicQuantizeMatMul" -> markInputs(node, 1, 2, 3, along(-1));
      case "MatMulIntegerToFloat" -> markInputs(node, 1, 3, 5, along(-1));
      case "QAttention" -> markInputs(node, 1, 4, 7, along(-1));
      case "QLinearConv" -> markLayer(node, 0, 8);
      case "QGemm" -> markLayer(node, node.integer("transB", 0) == 0 ? 1 : 0, 6);
      case "QLinearConcat" -> markOperands(node, 2);
      case "QLinearWhere" -> markOperands(node, 1);
      case "DynamicQuantizeLSTM" -> {
        markInputs(node, 1, 8, 9, TensorUses::recurrentWeight);
        markInputs(node, 2, 10, 11, TensorUses::recurrentWeight);
      }
      case "GatherBlockQuantized" ->
          markInputs(
              node,
              0,
              2,
              3,
              blocks(node.integer("quantize_axis", 1), node.integer("block_size", 128)));
      case "MatMulNBits" -> {
        // With a fifth input, the rows of a block are not consecutive.
        if (node.input(4).isEmpty()) {
          markInputs(
              node, 1, 2, 3, (codes, scales, zeros) -> packedMatrix(node, codes, scales, zeros));
        }
      }
      default -> {
        if (operator.startsWith("QLinear")) {
          markOperands(node, 0);
        }
      }
    }
  }

  private void markDequantized(GraphNode node) {
    long axis = node.integer("axis", 1);
    long blockSize = node.integer("block_size", 0);
    String codes = node.input(0);
    if (scope.valuesOf(node.input(1)).filter(scales -> scales.length() == 1).isPresent()) {
      for (int i = 0; i < MAX_NODES_BETWEEN; i++) {
        GraphNode producer = producers.get(codes);
        if (producer != null && REARRANGING.contains(producer.operator())) {
          codes = producer.input(0);
        }
      }
    }
    markCodes(
        codes,
        node.input(1),
        node.input(2),
        blockSize == 0 ? along(axis) : blocks(axis, blockSize));
  }

  /** Each operand is followed by its scale and its zero point. */
  private void markOperands(GraphNode node, int first) {
    for (int i = first; i < node.inputs().size(); i += 3) {
      markInputs(node, i, i + 1, i + 2, along(-1));
    }
  }

  /** A bias has no scale of its own: it is added to the product of the two operands' codes. */
  private void markLayer(GraphNode node, long weightAxis, int bias) {
    markInputs(node, 0, 1, 2, along(0));
    markInputs(node, 3, 4, 5, along(weightAxis));
    scope
        .valuesOf(node.input(1))
        .filter(inputScale -> inputScale.length() == 1)
        .ifPresent(
            inputScale ->
                markCodes(
                    node.input(bias),
                    node.input(4),
                    "",
                    (codes, scales, _) ->
                        along(-1).apply(codes, product(scales, inputScale), null)));
  }

  /**
   * The weight's scale for an integer operator. Its result is cast to floats, and multiplied by the
   * product of that scale and the activation's.
   */
  private String scaleAfter(GraphNode node) {
    GraphNode next = node;
    for (int i = 0; i < MAX_NODES_BETWEEN && next != null && !next.operator().equals("Mul"); i++) {
      next = firstConsumers.get(next.output());
    }
    return next == null
        ? ""
        : next.inputs().stream()
            .limit(2)
            .flatMap(input -> Optional.ofNullable(producers.get(input)).stream())
            .filter(scales -> scales.operator().equals("Mul"))
            .map(
                scales ->
                    scope.valuesOf(scales.input(1)).isPresent() ? scales.input(1) : scales.input(0))
            .findFirst()
            .orElse("");
  }

  private void markInputs(GraphNode node, int codes, int scales, int zeroPoints, Scheme scheme) {
    markCodes(node.input(codes), node.input(scales), node.input(zeroPoints), scheme);
  }

  private void markCodes(String name, String scaleName, String zeroPointName, Scheme scheme) {
    markConstants(scaleName, zeroPointName);
    StoredTensor codes = scope.valuesOf(name).orElse(null);
    StoredTensor scales = scope.valuesOf(scaleName).orElse(null);
    StoredTensor zeroPoints = scope.valuesOf(zeroPointName).orElse(null);
    if (codes == null || scales == null || (zeroPoints == null && !zeroPointName.isEmpty())) {
      return;
    }
    try {
      Matcher suffix = SUFFIX.matcher(name);
      StoredTensor values = scheme.apply(codes, scales, zeroPoints);
      GraphNode consumer = firstConsumers.get(name);
      boolean wasGemm = consumer != null && REPLACES_GEMM.matcher(consumer.operator()).find();
      scope.mark(name, new TensorUse.Codes(values, suffix.find() ? suffix.group() : "", wasGemm));
    } catch (IllegalArgumentException _) {
      // The parts do not fit together, so they are compared as they are stored.
    }
  }

  private void markConstants(String scales, String zeroPoints) {
    scope.mark(scales, TensorUse.CONSTANT);
    scope.mark(zeroPoints, TensorUse.CONSTANT);
  }

  /** One scale for all, or one for each index along an axis. */
  private static Scheme along(long axis) {
    return (codes, scales, zeroPoints) ->
        (scales.length() == 1
                ? Dequantizer.perTensor(codes, scales, zeroPoints)
                : Dequantizer.perAxis(codes, scales, zeroPoints, axis))
            .values(codes.typeName());
  }

  private static Scheme blocks(long axis, long size) {
    return (codes, scales, zeroPoints) ->
        Dequantizer.perBlock(codes, scales, zeroPoints, axis, size).values(codes.typeName());
  }

  /** Each direction's matrix is stored transposed, with one scale or one for each column. */
  private static StoredTensor recurrentWeight(
      StoredTensor codes, StoredTensor scales, @Nullable StoredTensor zeroPoints) {
    List<Long> shape = codes.shape();
    if (shape.size() != 3) {
      throw new IllegalArgumentException("a recurrent weight has three axes");
    }
    List<Long> block =
        scales.length() == 1
            ? shape
            : List.of(1L, shape.get(1), scales.shape().size() == 1 ? shape.get(2) : 1);
    return new Dequantizer(codes, scales, zeroPoints, block).values(codes.typeName()).swapped(1, 2);
  }

  /** A K by N matrix is stored as N rows of packed codes, each padded to whole blocks. */
  private static StoredTensor packedMatrix(
      GraphNode node, StoredTensor bytes, StoredTensor scales, @Nullable StoredTensor zeroPoints) {
    long bits = node.integer("bits", 4);
    long rows = node.integer("N", 0);
    StoredTensor codes = unpackedRows(bytes, rows, bits, node.integer("K", 0));
    StoredTensor zeros =
        zeroPoints == null
            ? StoredTensor.scalar(1 << (bits - 1))
            : zeroPoints.type() == DataType.UINT8
                ? unpackedRows(zeroPoints, rows, bits, scales.length() / rows)
                : zeroPoints;
    return blocks(1, node.integer("block_size", 0)).apply(codes, scales, zeros).transposed();
  }

  private static StoredTensor unpackedRows(StoredTensor bytes, long rows, long bits, long columns) {
    if (bytes.type() != DataType.UINT8 || rows <= 0 || (bits != 2 && bits != 4 && bits != 8)) {
      throw new IllegalArgumentException("the codes are not rows of packed integers");
    }
    StoredTensor matrix = bytes.reinterpreted(DataType.UINT8, List.of(rows, bytes.length() / rows));
    if (bits < Byte.SIZE) {
      matrix = (bits == 2 ? NarrowType.UINT2 : NarrowType.UINT4).packedAlongLastAxis(matrix);
    }
    if (columns < 0 || columns > matrix.shape().getLast()) {
      throw new IllegalArgumentException("the rows are too short");
    }
    return matrix.narrowed(1, 0, columns);
  }

  private static StoredTensor product(StoredTensor scales, StoredTensor factor) {
    if (scales.length() > MAX_BIAS_SCALES || scales.type().isComplex()) {
      throw new IllegalArgumentException("the scales are not those of a bias");
    }
    double by = factor.toDoubleArray()[0];
    double[] values = scales.toDoubleArray();
    float[] products = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      products[i] = (float) (values[i] * by);
    }
    return StoredTensor.inMemory(DataType.FLOAT32, scales.shape(), MemorySegment.ofArray(products));
  }
}
