package dev.weir.diff.format.onnx;

import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.diff.file.protobuf.ProtoMessage.Field;
import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import dev.weir.diff.file.protobuf.RepeatedNumbers;
import java.io.IOException;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Reads a node's attributes: those that hold data as tensors, and the settings as text. */
final class AttributeReader {
  // The fields of AttributeProto.
  private static final int NAME = 1;
  private static final int FLOAT = 2;
  private static final int INT = 3;
  private static final int STRING = 4;
  private static final int TENSOR = 5;
  private static final int GRAPH = 6;
  private static final int FLOATS = 7;
  private static final int INTS = 8;
  private static final int STRINGS = 9;
  private static final int TENSORS = 10;
  private static final int GRAPHS = 11;
  private static final int TYPE_PROTO = 14;
  private static final int TYPE_PROTOS = 15;
  private static final int KIND = 20;
  private static final int REFERENCE = 21;
  private static final int SPARSE_TENSOR = 22;
  private static final int SPARSE_TENSORS = 23;

  /** The fields that hold values. The kinds from 1 to 10 each use the field after their number. */
  private static final List<Integer> VALUE_FIELDS =
      List.of(2, 3, 4, 5, 6, 7, 8, 9, 10, 11, TYPE_PROTO, TYPE_PROTOS, REFERENCE, 22, 23);

  /** A list of this many numbers is data, as in a pickle. */
  private static final int MIN_DATA_NUMBERS = 32;

  /** A longer string may be a compiled model, with its weights. */
  private static final int MAX_STRING_BYTES = 64 << 10;

  private static final int MAX_QUOTED_BYTES = 200;

  /** Reads a graph that is an attribute's value. */
  @FunctionalInterface
  interface GraphReader {
    void read(ProtoMessage graph, GraphScope scope) throws IOException;
  }

  private final TensorProtoReader tensors;
  private final GraphReader graphs;

  AttributeReader(TensorProtoReader tensors, GraphReader graphs) {
    this.tensors = tensors;
    this.graphs = graphs;
  }

  /** A field's only string if that is short, and otherwise a checksum. */
  static String textOf(ProtoMessage message, int field) {
    List<Field> first = message.fields(field).limit(2).toList();
    return first.size() == 1 && first.getFirst().value() <= MAX_QUOTED_BYTES
        ? '"' + message.string(field) + '"'
        : "text with checksum " + checksumOf(message, field);
  }

  /** A short text that changes with a field's bytes. */
  static String checksumOf(ProtoMessage message, int field) {
    return GraphSummary.checksumOf(message.fields(field).map(message::bytes));
  }

  /** Adds an attribute's text to its node, and its tensors to the scope. */
  void read(ProtoMessage attribute, GraphNode node, GraphScope scope) throws IOException {
    tensors.skipFieldsAfter(SPARSE_TENSORS, attribute);
    var text = new StringJoiner(" ");
    for (int field : VALUE_FIELDS) {
      // Some writers leave out a zero or an empty list, and give only the kind.
      boolean implied = field <= STRINGS && attribute.number(KIND) == field - 1;
      if (attribute.has(field) || (implied && !attribute.has(REFERENCE))) {
        text.add(read(attribute, field, node, scope));
      }
    }
    node.attributes().put(attribute.string(NAME), text.toString());
  }

  private String read(ProtoMessage attribute, int field, GraphNode node, GraphScope scope)
      throws IOException {
    boolean constant = node.operator().equals("Constant");
    String own = attribute.string(NAME);
    String name =
        constant ? node.output() : node.output().isEmpty() ? own : node.output() + "/" + own;
    switch (field) {
      case FLOAT, INT, FLOATS, INTS -> {
        boolean scalar = field == FLOAT || field == INT;
        WireType type = field == FLOAT || field == FLOATS ? WireType.FIXED32 : WireType.VARINT;
        var numbers = new RepeatedNumbers(attribute, field, type);
        if (!constant && (scalar || !isData(numbers, node))) {
          return scalar ? textOf(attribute.number(field), type) : textOf(numbers);
        }
        scope.define(name, tensors.numbers(scope.qualified(name), numbers, scalar));
      }
      case STRING, STRINGS -> {
        if (!constant
            && attribute.fields(field).allMatch(each -> each.value() <= MAX_STRING_BYTES)) {
          return textOf(attribute, field);
        }
        scope.define(name, tensors.strings(scope.qualified(name), attribute, field));
      }
      case TENSOR, TENSORS, SPARSE_TENSOR, SPARSE_TENSORS -> {
        List<ProtoMessage> all = attribute.messages(field);
        for (int i = 0; i < all.size(); i++) {
          String each = field == TENSOR || field == SPARSE_TENSOR ? name : name + "/" + i;
          scope.define(
              each,
              field < SPARSE_TENSOR
                  ? tensors.dense(scope.qualified(each), all.get(i))
                  : tensors.sparse(scope.qualified(each), all.get(i)));
        }
      }
      case GRAPH, GRAPHS -> {
        for (ProtoMessage graph : attribute.messages(field)) {
          graphs.read(graph, scope.inner());
        }
        return "a graph";
      }
      case REFERENCE -> {
        return "@" + attribute.string(field);
      }
      default -> {
        return "a type with checksum " + checksumOf(attribute, field);
      }
    }
    scope.mark(name, isClassical(node) ? TensorUse.VALUE : TensorUse.CONSTANT);
    return "a tensor";
  }

  /** The operators of classical machine learning keep their weights in attributes. */
  private static boolean isClassical(GraphNode node) {
    return node.operator().startsWith("ai.onnx.ml.");
  }

  private static boolean isData(RepeatedNumbers numbers, GraphNode node) {
    return isClassical(node)
        || numbers.stream().limit(MIN_DATA_NUMBERS).count() == MIN_DATA_NUMBERS;
  }

  private static String textOf(RepeatedNumbers numbers) {
    return numbers.stream()
        .mapToObj(bits -> textOf(bits, numbers.type()))
        .collect(Collectors.joining(", ", "[", "]"));
  }

  private static String textOf(long bits, WireType type) {
    return type == WireType.VARINT
        ? Long.toString(bits)
        : Float.toString(Float.intBitsToFloat((int) bits));
  }
}
