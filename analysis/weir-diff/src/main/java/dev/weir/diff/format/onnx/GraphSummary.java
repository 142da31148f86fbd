package dev.weir.diff.format.onnx;

import dev.weir.base.text.Units;
import dev.weir.dump.format.UniqueNames;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * Describes a model's graphs as plain items, so that a note can say how two models differ besides
 * their tensors. One item covers everything; the others name a node whose attributes differ.
 */
final class GraphSummary {
  private static final String GRAPH = "graph";

  private final Map<String, String> items;
  private final UniqueNames keys = new UniqueNames();
  private final Map<String, Integer> operators = new TreeMap<>();
  private int nodes;

  /** A sum, because the order in which nodes are listed means nothing. */
  private long checksum;

  GraphSummary(Map<String, String> items) {
    this.items = items;
    // It comes first, since a report shows only the first few items that differ.
    items.put(GRAPH, "");
  }

  /** A short text that changes with the bytes. */
  static String checksumOf(Stream<ByteBuffer> parts) {
    return "%016x".formatted(checksum(parts));
  }

  /** Adds a node, with all its outputs. */
  void add(GraphNode node, List<String> outputs) {
    nodes++;
    operators.merge(node.operator(), 1, Integer::sum);
    add(node + " " + outputs);
    String attributes =
        node.attributes().isEmpty() ? "no attributes" : node.attributes().toString();
    items.put(keys.unique(node.operator() + " node " + node.output()), attributes);
  }

  /** Adds anything else that gives a graph its meaning, such as the type of an input. */
  void add(String fact) {
    checksum += checksum(Stream.of(StandardCharsets.UTF_8.encode(fact)));
  }

  /** Writes the item that covers all that was added. */
  void finish() {
    String counts =
        operators.entrySet().stream()
            .map(each -> each.getValue() + " " + each.getKey())
            .collect(Collectors.joining(", "));
    items.put(
        GRAPH,
        "%s with checksum %016x (%s)"
            .formatted(Units.groupedCount(nodes, "node"), checksum, counts));
  }

  private static long checksum(Stream<ByteBuffer> parts) {
    var high = new CRC32();
    var low = new CRC32C();
    parts.forEach(
        part -> {
          high.update(part.remaining());
          high.update(part.duplicate());
          low.update(part);
        });
    return high.getValue() << Integer.SIZE | low.getValue();
  }
}
