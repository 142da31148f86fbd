package dev.weir.diff.format.onnx;

import dev.weir.diff.file.protobuf.ProtoMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds who uses each weight, above all the PyTorch module that multiplies by it. The exporters
 * make up a new name for a weight that they transpose, but they record the module of each node.
 */
final class OperandModules {
  // The fields of NodeProto.
  private static final int NAME = 3;
  private static final int METADATA = 9;

  private static final Pattern PRODUCT = Pattern.compile("MatMul|Gemm|Conv");
  private static final Set<String> CONVERSIONS =
      Set.of("Cast", "DequantizeLinear", "com.microsoft.DequantizeLinear", "Transpose");

  /** The end of a list such as {@code ['', 'layers.0', 'layers.0.up', 'linear']}. */
  private static final Pattern INNERMOST_SCOPE = Pattern.compile("'([^']*)', '[^']*']$");

  private OperandModules() {}

  /** Adds the path of a module for each operand whose first node has one, and for each result. */
  static void find(List<ProtoMessage> messages, List<GraphNode> nodes, Map<String, String> into) {
    for (int i = nodes.size() - 1; i >= 0; i--) {
      GraphNode node = nodes.get(i);
      if (CONVERSIONS.contains(node.operator())) {
        String module = into.get(node.output());
        if (module != null) {
          into.put(node.input(0), module);
        }
      } else if (PRODUCT.matcher(node.operator()).find()) {
        String module = moduleOf(messages.get(i));
        if (!module.isEmpty()) {
          node.inputs().stream().skip(1).forEach(input -> into.put(input, module));
          // The result shows that the module ran, even if another one uses its weight first.
          into.put(node.output(), module);
        }
      }
    }
  }

  /** Counts the nodes that read each value, directly or through a conversion. */
  static void countReaders(List<GraphNode> nodes, Map<String, Integer> into) {
    for (GraphNode node : nodes.reversed()) {
      int readers = CONVERSIONS.contains(node.operator()) ? into.getOrDefault(node.output(), 1) : 1;
      node.inputs().forEach(input -> into.merge(input, Math.min(readers, 2), Integer::sum));
    }
  }

  private static String moduleOf(ProtoMessage node) {
    for (ProtoMessage entry : node.messages(METADATA)) {
      if (entry.string(1).equals("pkg.torch.onnx.name_scopes")) {
        Matcher scope = INNERMOST_SCOPE.matcher(entry.string(2));
        return scope.find() ? scope.group(1) : "";
      }
    }
    // The older exporter's form is /layers/layers.0/up/MatMul.
    String[] scopes = node.string(NAME).split("/", -1);
    var path = new ArrayList<String>();
    for (int i = 1; scopes[0].isEmpty() && i < scopes.length - 1; i++) {
      if (!scopes[i + 1].startsWith(scopes[i] + ".")) {
        path.add(scopes[i]);
      }
    }
    return String.join(".", path);
  }
}
