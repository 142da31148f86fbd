package dev.weir.diff.format.onnx;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Reads an ONNX model, or one of the values in ONNX's test data: a tensor, a sequence or an
 * optional. Protobuf has no magic number, so they are told apart by the fields that they have.
 */
public final class OnnxFile {
  /** Protobuf's limit, less the few bytes that a buffer cannot address. */
  private static final long MAX_BYTES = Integer.MAX_VALUE - 8;

  private static final int MAX_DEPTH = 64;

  /** How a TensorProto starts: its sizes and its type, and then a field that only it would have. */
  private static final Pattern TENSOR_START =
      Pattern.compile("(\\x08[\\x80-\\xff]*[\\x00-\\x7f])*\\x10[\\x01-\\x1f][\"*2:BJRZ]");

  // The fields of SequenceProto and OptionalProto. Elements are in the field that their kind gives.
  private static final int NAME = 1;
  private static final int ELEMENT_KIND = 2;
  private static final int TENSORS = 3;
  private static final int SPARSE_TENSORS = 4;
  private static final int MAPS = 6;
  private static final int OPTIONALS = 7;

  // The fields of MapProto, after its name and its key type.
  private static final int MAP_KEYS = 3;
  private static final int MAP_STRING_KEYS = 4;
  private static final int MAP_VALUES = 5;

  private enum Kind {
    MODEL,
    TENSOR,
    SEQUENCE,
    MAP,
    OTHER
  }

  private final TensorFileContents contents = new TensorFileContents();
  private final TensorProtoReader tensors;

  private OnnxFile(FileStorage file) {
    tensors = new TensorProtoReader(file);
  }

  /**
   * Whether a file is ONNX's, by its content. A damaged one may be.
   *
   * @param head its first bytes, one per char
   */
  public static boolean recognizes(FileStorage file, String head) throws IOException {
    // Every kind starts with field 1 or 2, which spares other files from being mapped.
    if (head.isEmpty() || "\u0008\n\u0010".indexOf(head.charAt(0)) < 0 || file.size() > MAX_BYTES) {
      return false;
    }
    boolean named = file.file().toString().endsWith(".pb");
    try (Storage.Reader reader = file.open()) {
      var message = new ProtoMessage(reader.whole().asByteBuffer());
      // Raw integers, such as 16 or 8 in int16, can pass for a message with no name and no values.
      return kindOf(message) != Kind.OTHER
          && (named || message.fields(_ -> true).anyMatch(each -> each.bytesStart() < each.end()));
    } catch (IllegalArgumentException | BufferUnderflowException _) {
      return named && TENSOR_START.matcher(head).lookingAt();
    }
  }

  /** Reads a file, and finds its external data. */
  public static TensorFileContents read(FileStorage file) throws IOException {
    if (file.size() > MAX_BYTES) {
      throw new IllegalArgumentException(
          "is larger than the 2 GiB that protobuf allows; save the model with external data");
    }
    try (Storage.Reader reader = file.open()) {
      ByteBuffer bytes = reader.whole().asByteBuffer();
      ProtoMessage message =
          MalformedFileException.withContext(
              "is not a valid ONNX file", () -> new ProtoMessage(bytes));
      return new OnnxFile(file).read(message);
    }
  }

  private TensorFileContents read(ProtoMessage message) throws IOException {
    Kind kind = kindOf(message);
    switch (kind) {
      case MODEL -> new ModelReader(tensors, contents).read(message);
      case TENSOR ->
          contents.tensors().add(tensors.dense(message.string(TensorProtoReader.NAME), message));
      case SEQUENCE -> readSequence(message.string(NAME), message);
      case MAP -> contents.tensors().add(tensors.map(message.string(NAME), message));
      case OTHER ->
          throw new IllegalArgumentException("is not an ONNX model or tensor: it has no graph");
    }
    tensors.accountFor(contents);
    return kind == Kind.MODEL ? contents.withFormat(ModelFormat.ONNX) : contents;
  }

  private void readSequence(String name, ProtoMessage sequence) throws IOException {
    int field = elementField(sequence);
    List<ProtoMessage> elements = field < TENSORS ? List.of() : sequence.messages(field);
    for (int i = 0; i < elements.size(); i++) {
      String path = name.isEmpty() ? String.valueOf(i) : name + "/" + i;
      switch (field) {
        case TENSORS -> contents.tensors().add(tensors.dense(path, elements.get(i)));
        case SPARSE_TENSORS -> contents.tensors().add(tensors.sparse(path, elements.get(i)));
        case MAPS -> contents.tensors().add(tensors.map(path, elements.get(i)));
        default -> readSequence(path, elements.get(i));
      }
    }
  }

  private static Kind kindOf(ProtoMessage message) {
    if (ModelReader.isModel(message)) {
      return Kind.MODEL;
    }
    if (isSequence(message, 0)) {
      return Kind.SEQUENCE;
    }
    if (isMap(message)) {
      return Kind.MAP;
    }
    return TensorProtoReader.isTensor(message) ? Kind.TENSOR : Kind.OTHER;
  }

  /** Looks into the elements too: a sequence of sequences has the fields of an int8 tensor. */
  private static boolean isSequence(ProtoMessage message, int depth) {
    if (depth > MAX_DEPTH || !hasNameAndKind(message)) {
      return false;
    }
    int field = elementField(message);
    if (field > OPTIONALS
        || message
            .fields(number -> number > ELEMENT_KIND)
            .anyMatch(each -> each.number() != field || each.type() != WireType.BYTES)) {
      return false;
    }
    try {
      return message.messages(field).stream()
          .allMatch(
              element ->
                  switch (field) {
                    case TENSORS -> TensorProtoReader.isTensor(element);
                    case SPARSE_TENSORS -> element.has(TensorProtoReader.SPARSE_VALUES);
                    case MAPS -> isMap(element);
                    default -> isSequence(element, depth + 1);
                  });
    } catch (IllegalArgumentException | BufferUnderflowException _) {
      return false;
    }
  }

  private static boolean isMap(ProtoMessage message) {
    return hasNameAndKind(message)
        && message.fields(number -> number > MAP_VALUES).findAny().isEmpty()
        && (message.has(MAP_KEYS) || message.has(MAP_STRING_KEYS))
        && message.has(MAP_VALUES, WireType.BYTES);
  }

  /** Packed sizes look like a name, but those of an empty tensor have a zero. */
  private static boolean hasNameAndKind(ProtoMessage message) {
    return message.has(ELEMENT_KIND, WireType.VARINT)
        && !message.has(NAME, WireType.VARINT)
        && message.string(NAME).indexOf(0) < 0;
  }

  private static int elementField(ProtoMessage sequence) {
    return Math.clamp(sequence.number(ELEMENT_KIND), 0, OPTIONALS) + ELEMENT_KIND;
  }
}
