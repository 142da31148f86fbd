package dev.weir.diff.format.onnx;

import java.util.List;
import java.util.Map;

/**
 * A node of a graph.
 *
 * @param output the name of its first output, which is unique where the node's own name is optional
 * @param attributes each one's value, as text
 */
record GraphNode(
    String operator, List<String> inputs, String output, Map<String, String> attributes) {
  /** The name of an input, which is empty if it is left out. */
  String input(int index) {
    return index < inputs.size() ? inputs.get(index) : "";
  }

  /** An integer attribute. One that is given in another way is invalid for every use here. */
  long integer(String name, long otherwise) {
    String text = attributes.get(name);
    return text == null
        ? otherwise
        : text.matches("-?[0-9]+") ? Long.parseLong(text) : Long.MIN_VALUE;
  }
}
