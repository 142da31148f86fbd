package dev.weir.diff.format;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.dump.format.SafetensorsTypes;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.StoredTensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads a safetensors file, whose tensors must fill it with no gap or overlap. */
final class SafetensorsFile {
  /** The format's own limit. */
  static final long MAX_HEADER_BYTES = 100_000_000;

  private record HeaderEntry(String name, Json json, long from, long to) {}

  private SafetensorsFile() {}

  /**
   * The format has no magic number. Raw 64-bit integers can start almost as its header does, so a
   * file with another extension must also have a plausible length and a first key.
   */
  static boolean recognizes(FileProbe probe) throws IOException {
    if (probe.isZip() || !probe.head().startsWith("{", Long.BYTES)) {
      return false;
    }
    long length = probe.file().slice(0, Long.BYTES).bytes().getLong();
    return probe.nameEndsWith(".safetensors")
        || (length > 0
            && length <= MAX_HEADER_BYTES
            && probe.head().matches("(?s).{9}\\s*(\"[^\\x00].*|}\\s*)"));
  }

  static TensorFileContents read(FileStorage file) throws IOException {
    long length = file.slice(0, Long.BYTES).bytes().getLong();
    if (length < 0 || length > Math.min(MAX_HEADER_BYTES, file.size() - Long.BYTES)) {
      throw new IllegalArgumentException(
          "claims a header of %s bytes; it has %s in all, and the most for a header is 100 MB"
              .formatted(Long.toUnsignedString(length), file.size()));
    }
    byte[] text = file.slice(Long.BYTES, length).bytes().array();
    FileStorage data = file.slice(Long.BYTES + length, file.size() - Long.BYTES - length);
    var contents = new TensorFileContents().withFormat(ModelFormat.SAFETENSORS);
    long end = 0;
    for (HeaderEntry each :
        MalformedFileException.withContext("its header", () -> parseHeader(text, contents))) {
      if (each.from != end) {
        throw new IllegalArgumentException(
            "`%s` starts at byte %s of the data, but what comes before it ends at %s"
                .formatted(each.name, each.from, end));
      }
      end = each.to;
      contents
          .tensors()
          .add(
              MalformedFileException.withContext(
                  "`" + each.name + "`", () -> readTensor(each, data)));
    }
    if (end != data.size()) {
      throw new IllegalArgumentException(
          "has " + (data.size() - end) + " bytes that belong to no tensor");
    }
    return contents;
  }

  private static List<HeaderEntry> parseHeader(byte[] text, TensorFileContents contents) {
    var all = new ArrayList<HeaderEntry>();
    Json header = Json.parse(new ByteArrayInputStream(text));
    addTies(header, contents);
    header
        .members()
        .forEach(
            (name, json) -> {
              if (!name.equals("__metadata__")) {
                List<Long> offsets = json.get("data_offsets").counts();
                if (offsets.size() != 2 || offsets.getFirst() > offsets.getLast()) {
                  throw json.get("data_offsets").unexpectedValue("a start and an end");
                }
                all.add(new HeaderEntry(name, json, offsets.getFirst(), offsets.getLast()));
              }
            });
    all.sort(Comparator.comparingLong(HeaderEntry::from).thenComparingLong(HeaderEntry::to));
    return all;
  }

  /** The metadata maps each name that {@code save_model} dropped to the tensor that it kept. */
  private static void addTies(Json header, TensorFileContents contents) {
    Map<String, Json> members = header.members();
    if (header.get("__metadata__").value() instanceof Map<?, ?> metadata) {
      metadata.forEach(
          (dropped, kept) -> {
            if (kept instanceof String name && members.containsKey(name)) {
              contents.items().put(dropped.toString(), name);
            }
          });
    }
  }

  private static TensorFileContents.FileTensor readTensor(HeaderEntry each, FileStorage data) {
    FileStorage bytes = data.slice(each.from, each.to - each.from);
    String name = each.json.get("dtype").string();
    if (name.equals("F4")) {
      return new TensorFileContents.SupportedTensor(
          each.name, NarrowType.FLOAT4_E2M1FN.packed(each.json.get("shape").counts(), bytes));
    }
    Optional<DataType> type = SafetensorsTypes.typeOf(name);
    return type.isEmpty()
        ? new TensorFileContents.UnsupportedTensor(
            each.name,
            "has the type `" + name + "`, which Weir does not read",
            new RawBytes(name + " " + each.json.get("shape").counts(), List.of(bytes)))
        : new TensorFileContents.SupportedTensor(
            each.name, StoredTensor.packed(type.get(), each.json.get("shape").counts(), bytes));
  }
}
