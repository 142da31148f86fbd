package dev.weir.diff.format.onnx;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** Finds every tensor in a ModelProto: in its graphs, their nodes' attributes and its functions. */
final class ModelReader {
  /** The numbers of ModelProto's fields. In each message, {@code LAST} is the highest. */
  private static final class Model {
    static final int IR_VERSION = 1;
    static final int GRAPH = 7;
    static final int OPSETS = 8;
    static final int METADATA = 14;
    static final int TRAINING_INFO = 20;
    static final int FUNCTIONS = 25;
    static final int LAST = 26;
  }

  private static final class Training {
    static final int INITIALIZATION = 1;
    static final int ALGORITHM = 2;
    static final int LAST = 4;
  }

  private static final class Function {
    static final int NAME = 1;
    static final int INPUTS = 4;
    static final int OUTPUTS = 5;
    static final int NODES = 7;
    static final int DEFAULT_ATTRIBUTES = 11;
    static final int LAST = 14;
  }

  private static final class Graph {
    static final int NODES = 1;
    static final int INITIALIZERS = 5;
    static final int INPUTS = 11;
    static final int OUTPUTS = 12;
    static final int VALUE_INFO = 13;
    static final int SPARSE_INITIALIZERS = 15;
    static final int LAST = 16;
  }

  private static final class ValueInfo {
    static final int NAME = 1;
    static final int TYPE = 2;
    static final int METADATA = 4;
  }

  private static final class Node {
    static final int INPUTS = 1;
    static final int OUTPUTS = 2;
    static final int OPERATOR = 4;
    static final int ATTRIBUTES = 5;
    static final int DOMAIN = 7;
    static final int OVERLOAD = 8;
    static final int LAST = 10;
  }

  private final TensorProtoReader tensors;
  private final TensorFileContents contents;
  private final GraphSummary summary;
  private final AttributeReader attributes;

  ModelReader(TensorProtoReader tensors, TensorFileContents contents) {
    this.tensors = tensors;
    this.contents = contents;
    summary = new GraphSummary(contents.items());
    attributes = new AttributeReader(tensors, this::readGraph);
  }

  /** Whether a message has a ModelProto's version and graph. A tensor's field 2 is a number. */
  static boolean isModel(ProtoMessage message) {
    return message.has(Model.GRAPH, WireType.BYTES)
        && !message.has(Model.IR_VERSION, WireType.BYTES)
        && !message.has(TensorProtoReader.DATA_TYPE, WireType.VARINT);
  }

  void read(ProtoMessage model) throws IOException {
    tensors.skipFieldsAfter(Model.LAST, model);
    for (ProtoMessage opset : model.messages(Model.OPSETS)) {
      String domain = opset.string(1).isEmpty() ? "ai.onnx" : opset.string(1);
      contents.items().put("opset " + domain, String.valueOf(opset.number(2)));
    }
    var main = new GraphScope(contents.tensors(), "");
    for (ProtoMessage graph : model.messages(Model.GRAPH)) {
      readGraph(graph, main);
    }
    for (ProtoMessage training : model.messages(Model.TRAINING_INFO)) {
      tensors.skipFieldsAfter(Training.LAST, training);
      for (int field : List.of(Training.INITIALIZATION, Training.ALGORITHM)) {
        for (ProtoMessage graph : training.messages(field)) {
          readGraph(graph, main.inner());
        }
      }
    }
    for (ProtoMessage function : model.messages(Model.FUNCTIONS)) {
      readFunction(function);
    }
    for (ProtoMessage entry : model.messages(Model.METADATA)) {
      contents.items().put("metadata " + entry.string(1), AttributeReader.textOf(entry, 2));
    }
    summary.finish();
  }

  private void readFunction(ProtoMessage function) throws IOException {
    tensors.skipFieldsAfter(Function.LAST, function);
    String name = function.string(Function.NAME);
    var scope = new GraphScope(contents.tensors(), name + "/");
    var defaults =
        new GraphNode("function", function.strings(Function.INPUTS), "", new TreeMap<>());
    for (ProtoMessage attribute : function.messages(Function.DEFAULT_ATTRIBUTES)) {
      attributes.read(attribute, defaults, scope);
    }
    summary.add(name + " " + defaults + " " + function.strings(Function.OUTPUTS));
    readNodes(function.messages(Function.NODES), scope);
  }

  private void readGraph(ProtoMessage graph, GraphScope scope) throws IOException {
    tensors.skipFieldsAfter(Graph.LAST, graph);
    for (ProtoMessage tensor : graph.messages(Graph.INITIALIZERS)) {
      String name = tensor.string(TensorProtoReader.NAME);
      scope.define(name, tensors.dense(scope.qualified(name), tensor));
    }
    for (ProtoMessage tensor : graph.messages(Graph.SPARSE_INITIALIZERS)) {
      String name = tensor.message(TensorProtoReader.SPARSE_VALUES).string(TensorProtoReader.NAME);
      scope.define(name, tensors.sparse(scope.qualified(name), tensor));
    }
    for (int field : List.of(Graph.INPUTS, Graph.OUTPUTS)) {
      for (ProtoMessage value : graph.messages(field)) {
        String type = AttributeReader.checksumOf(value, ValueInfo.TYPE);
        summary.add(field + " " + value.string(ValueInfo.NAME) + " " + type);
      }
    }
    for (ProtoMessage value : graph.messages(Graph.VALUE_INFO)) {
      String name = value.string(ValueInfo.NAME);
      if (scope.valuesOf(name).isPresent()
          && TensorUses.isExportersConstant(TensorProtoReader.entries(value, ValueInfo.METADATA))) {
        scope.mark(name, TensorUse.CONSTANT);
      }
    }
    readNodes(graph.messages(Graph.NODES), scope);
  }

  private void readNodes(List<ProtoMessage> messages, GraphScope scope) throws IOException {
    var nodes = new ArrayList<GraphNode>();
    for (ProtoMessage message : messages) {
      tensors.skipFieldsAfter(Node.LAST, message);
      List<String> outputs = message.strings(Node.OUTPUTS);
      var node =
          new GraphNode(
              operatorOf(message),
              message.strings(Node.INPUTS),
              outputs.stream().filter(name -> !name.isEmpty()).findFirst().orElse(""),
              new TreeMap<>());
      for (ProtoMessage attribute : message.messages(Node.ATTRIBUTES)) {
        attributes.read(attribute, node, scope);
      }
      summary.add(node, outputs);
      nodes.add(node);
    }
    new TensorUses(nodes, scope).mark();
    OperandModules.find(messages, nodes, contents.modules());
    OperandModules.countReaders(nodes, contents.readers());
  }

  /** Such as {@code Gemm} or {@code com.microsoft.QGemm}. */
  private static String operatorOf(ProtoMessage node) {
    String domain = node.string(Node.DOMAIN);
    String overload = node.string(Node.OVERLOAD);
    return (domain.isEmpty() || domain.equals("ai.onnx") ? "" : domain + ".")
        + node.string(Node.OPERATOR)
        + (overload.isEmpty() ? "" : ":" + overload);
  }
}
