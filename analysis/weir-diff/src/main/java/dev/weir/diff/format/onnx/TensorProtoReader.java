package dev.weir.diff.format.onnx;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.diff.file.protobuf.ProtoMessage.Field;
import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import dev.weir.diff.file.protobuf.RepeatedNumbers;
import dev.weir.diff.format.onnx.OnnxType.TypedField;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the tensors of one ONNX file, and keeps account of the bytes that belong to none. */
final class TensorProtoReader {
  // The fields of TensorProto.
  static final int DIMS = 1;
  static final int DATA_TYPE = 2;
  private static final int SEGMENT = 3;
  private static final int STRING_DATA = 6;
  static final int NAME = 8;
  private static final int RAW_DATA = 9;
  private static final int EXTERNAL_DATA = 13;
  private static final int DATA_LOCATION = 14;
  private static final int LAST_FIELD = 16;

  /** The typed fields, {@code string_data} and {@code raw_data}. */
  private static final Set<Integer> DATA_FIELDS = Set.of(4, 5, STRING_DATA, 7, RAW_DATA, 10, 11);

  // The fields of SparseTensorProto.
  static final int SPARSE_VALUES = 1;
  private static final int SPARSE_INDICES = 2;
  private static final int SPARSE_DIMS = 3;

  private final FileStorage file;
  private final ExternalData external;
  private final SparseValues sparseValues = new SparseValues();
  private final UniqueNames names = new UniqueNames();
  private final List<Storage> unknownFields = new ArrayList<>();

  TensorProtoReader(FileStorage file) {
    this.file = file;
    external = new ExternalData(file.file());
  }

  /** Whether a message has a TensorProto's fields, and no others. */
  static boolean isTensor(ProtoMessage message) {
    return message.has(DATA_TYPE, WireType.VARINT)
        && message.fields(number -> number == SEGMENT || number > LAST_FIELD).findAny().isEmpty()
        && !message.has(NAME, WireType.VARINT)
        && (message.has(EXTERNAL_DATA, WireType.BYTES)
            || (message.has(NAME) && message.has(DIMS))
            || holdsValues(message)
            || message.numbers(DIMS).contains(0L));
  }

  private static boolean holdsValues(ProtoMessage tensor) {
    long type = tensor.number(DATA_TYPE);
    return tensor.has(RAW_DATA, WireType.BYTES)
        || (type == OnnxType.STRING && tensor.has(STRING_DATA, WireType.BYTES))
        || OnnxType.of(type).filter(known -> tensor.has(known.typedField().number)).isPresent();
  }

  /** The keys and values of a repeated StringStringEntryProto. */
  static Map<String, String> entries(ProtoMessage message, int field) {
    var entries = new LinkedHashMap<String, String>();
    message.messages(field).forEach(entry -> entries.put(entry.string(1), entry.string(2)));
    return entries;
  }

  /** Reads a TensorProto. A name that is taken gets a counter. */
  FileTensor dense(String name, ProtoMessage tensor) throws IOException {
    String unique = unique(name);
    return MalformedFileException.withContext("`" + unique + "`", () -> read(unique, tensor));
  }

  /** Reads a SparseTensorProto as the dense tensor that it stands for. */
  FileTensor sparse(String name, ProtoMessage tensor) throws IOException {
    String unique = unique(name);
    return MalformedFileException.withContext("`" + unique + "`", () -> readSparse(unique, tensor));
  }

  /** Reads an attribute's list of floats or integers. */
  FileTensor numbers(String name, RepeatedNumbers numbers, boolean scalar) throws IOException {
    DataType type = numbers.type() == WireType.VARINT ? DataType.INT64 : DataType.FLOAT32;
    Storage bytes = numbers.storage(file, type.bytes());
    List<Long> shape = scalar ? List.of() : List.of(bytes.size() / type.bytes());
    return new SupportedTensor(unique(name), StoredTensor.packed(type, shape, bytes));
  }

  /** Passes over a field of strings. */
  FileTensor strings(String name, ProtoMessage message, int field) {
    return stringTensor(unique(name), "", spanOf(message.fields(field)));
  }

  /** Passes over a MapProto. */
  FileTensor map(String name, ProtoMessage map) {
    return new UnsupportedTensor(
        unique(name),
        "is an ONNX MapProto, which Weir does not read; save what onnx.numpy_helper.to_dict gives as an npz",
        new RawBytes("map", spanOf(map.fields(_ -> true))));
  }

  /**
   * Records the fields that a later version of ONNX may have added, since they could be tensors.
   */
  void skipFieldsAfter(int lastKnown, ProtoMessage message) {
    skip(message.fields(number -> number > lastKnown));
  }

  /** Adds the external files, and all that was skipped. */
  void accountFor(TensorFileContents contents) throws IOException {
    contents.skip("(unused fields)", "is data that ONNX gives no meaning", unknownFields);
    external.accountFor(contents);
  }

  private String unique(String name) {
    return names.unique(name.isEmpty() ? TensorFileContents.NAMELESS : name);
  }

  private FileTensor read(String name, ProtoMessage tensor) throws IOException {
    skipFieldsAfter(LAST_FIELD, tensor);
    List<Long> shape = tensor.numbers(DIMS);
    long number = tensor.number(DATA_TYPE);
    Optional<OnnxType> type = OnnxType.of(number);
    if (type.isPresent() && !tensor.has(SEGMENT)) {
      return new SupportedTensor(
          name, type.get().tensor(shape, rawBytes(tensor, type.get(), shape)));
    }
    if (number == 0) {
      throw new IllegalArgumentException("has no element type");
    }
    var parts = new ArrayList<>(spanOf(tensor.fields(DATA_FIELDS::contains)));
    parts.addAll(spanOf(tensor.fields(SEGMENT)));
    if (isExternal(tensor)) {
      parts.add(external.bytesOf(entries(tensor, EXTERNAL_DATA), -1));
    }
    if (number == OnnxType.STRING) {
      return stringTensor(name, shape.toString(), parts);
    }
    String kind = type.isPresent() ? "is a segment of a tensor" : "has ONNX's type " + number;
    return new UnsupportedTensor(
        name,
        kind + ", which Weir does not read",
        new RawBytes("ONNX " + number + " " + shape, parts));
  }

  /** The values in the layout of {@code raw_data}, from where ONNX's own library takes them. */
  private Storage rawBytes(ProtoMessage tensor, OnnxType type, List<Long> shape)
      throws IOException {
    if (isExternal(tensor)) {
      skip(tensor.fields(DATA_FIELDS::contains));
      return external.bytesOf(entries(tensor, EXTERNAL_DATA), type.bytesOf(shape));
    }
    Optional<Field> raw = tensor.fields(RAW_DATA).reduce((_, last) -> last);
    if (raw.isPresent()) {
      Field used = raw.get();
      skip(tensor.fields(DATA_FIELDS::contains).filter(each -> !each.equals(used)));
      return file.slice(used.bytesStart(), used.end() - used.bytesStart());
    }
    TypedField typed = type.typedField();
    skip(tensor.fields(number -> number != typed.number && DATA_FIELDS.contains(number)));
    return new RepeatedNumbers(tensor, typed.number, typed.wireType)
        .storage(file, type.bytesPerNumber());
  }

  private FileTensor readSparse(String name, ProtoMessage tensor) throws IOException {
    skipFieldsAfter(SPARSE_DIMS, tensor);
    List<Long> shape = tensor.numbers(SPARSE_DIMS);
    FileTensor values = read(name, tensor.message(SPARSE_VALUES));
    if (!(values instanceof SupportedTensor(_, StoredTensor stored, _))) {
      return new UnsupportedTensor(
          name,
          "is a sparse tensor of a type that Weir does not read",
          new RawBytes("", spanOf(tensor.fields(_ -> true))));
    }
    if (!(read(name, tensor.message(SPARSE_INDICES))
        instanceof SupportedTensor(_, StoredTensor indices, _))) {
      throw new IllegalArgumentException("has indices that are not integers");
    }
    return new SupportedTensor(name, sparseValues.dense(stored, indices, shape));
  }

  private static FileTensor stringTensor(String name, String shape, List<Storage> bytes) {
    return new UnsupportedTensor(
        name,
        "holds strings, which Weir does not read",
        new RawBytes("string " + shape, bytes),
        true);
  }

  private static boolean isExternal(ProtoMessage tensor) {
    return tensor.number(DATA_LOCATION) == 1;
  }

  /** An empty string or list holds nothing, and so is not worth a warning. */
  private void skip(Stream<Field> fields) {
    unknownFields.addAll(
        spanOf(fields.filter(each -> each.type() != WireType.BYTES || each.value() > 0)));
  }

  /** The bytes from the first of some fields to the last, if there are any. */
  private List<Storage> spanOf(Stream<Field> fields) {
    return fields
        .<FileStorage>map(each -> file.slice(each.start(), each.end() - each.start()))
        .reduce(
            (first, last) -> file.slice(first.start(), last.start() + last.size() - first.start()))
        .<List<Storage>>map(List::of)
        .orElse(List.of());
  }
}
