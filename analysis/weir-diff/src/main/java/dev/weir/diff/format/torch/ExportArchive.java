package dev.weir.diff.format.torch;

import dev.weir.base.json.Json;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StridedLayout;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the {@code .pt2} archives of {@code torch.export.save}. Older ones hold what {@code
 * torch.save} writes for the weights and for the constants. Newer ones hold raw storages, and JSON
 * that describes the tensors in them.
 */
public final class ExportArchive {
  /** Matches the name of a member that every such archive has. */
  public static final String MARKER = "([^/]*/)?archive_format|serialized_exported_program\\.json";

  private static final int MAX_CONFIG_BYTES = 100_000_000;
  private static final long STRIDED_LAYOUT = 7;

  /** The name of the model in an archive that was given no names. */
  private static final String DEFAULT_MODEL = "model";

  private static final Pattern GRAPH =
      Pattern.compile("models/[^/]*\\.json|serialized_exported_program\\.json");
  private static final Pattern FLAT_PART =
      Pattern.compile("serialized_(state_dict|constants|example_inputs)\\.(?:pt|json)");
  private static final Pattern MODEL_PART =
      Pattern.compile("data/(weights|constants|sample_inputs)/([^/]*)(\\.pt|_\\1_config\\.json)");

  /** The types by their numbers in the export schema, which are not those of {@code c10}. */
  private static final Map<Long, String> TYPES =
      Map.ofEntries(
          Map.entry(1L, "uint8"),
          Map.entry(2L, "int8"),
          Map.entry(3L, "int16"),
          Map.entry(4L, "int32"),
          Map.entry(5L, "int64"),
          Map.entry(6L, "float16"),
          Map.entry(7L, "float32"),
          Map.entry(8L, "float64"),
          Map.entry(9L, "complex32"),
          Map.entry(10L, "complex64"),
          Map.entry(11L, "complex128"),
          Map.entry(12L, "bool"),
          Map.entry(13L, "bfloat16"),
          Map.entry(28L, "uint16"),
          Map.entry(29L, "float8_e4m3fn"),
          Map.entry(30L, "float8_e5m2"),
          Map.entry(31L, "float8_e4m3fnuz"),
          Map.entry(32L, "float8_e5m2fnuz"),
          Map.entry(33L, "float8_e8m0fnu"),
          Map.entry(34L, "uint32"),
          Map.entry(35L, "uint64"));

  private final TorchArchive archive;

  /** The raw members that have been taken. Tied weights and views share one. */
  private final Map<String, Storage> storages = new HashMap<>();

  private ExportArchive(TorchArchive archive) {
    this.archive = archive;
  }

  /** Reads an archive, given the member that matches {@link #MARKER}. */
  public static TensorFileContents read(
      ZipReader.ZipMember marker, List<ZipReader.ZipMember> members) throws IOException {
    var archive =
        new TorchArchive(marker.name().substring(0, marker.name().indexOf('/') + 1), members);
    var reader = new ExportArchive(archive);
    for (String name : archive.memberNames()) {
      var _ = MalformedFileException.withContext("`" + name + "`", () -> reader.readMember(name));
    }
    return archive.finish().withFormat(ModelFormat.EXPORTED_PROGRAM);
  }

  /** Returns whether the name is one that the format gives a meaning. */
  private boolean readMember(String name) throws IOException {
    Matcher flat = FLAT_PART.matcher(name);
    Matcher part = MODEL_PART.matcher(name);
    if (flat.matches()) {
      readPart(name, flat.group(1), DEFAULT_MODEL);
    } else if (part.matches()) {
      readPart(name, part.group(1), part.group(2));
    } else if (GRAPH.matcher(name).matches()) {
      archive.skip(take(name), "is the exported graph", false);
    } else if (name.startsWith("data/aotinductor/")) {
      addCompiled(name, take(name));
    } else {
      return false;
    }
    return true;
  }

  /** A compiled library holds a model's weights, so it counts as a tensor that is not read. */
  private void addCompiled(String name, ZipReader.ZipMember member) throws IOException {
    Storage bytes = member.storageFrom(0, false);
    if (LogsAndConfig.matches(name, bytes)) {
      archive.skip(member, LogsAndConfig.REASON, false);
      return;
    }
    String reason =
        "was compiled by AOTInductor, and Weir does not read the weights in it;"
            + " save the program with torch.export.save";
    var part = new TensorFileContents();
    part.tensors()
        .add(new TensorFileContents.UnsupportedTensor(name, reason, RawBytes.of(bytes), true));
    archive.add(part, UnaryOperator.identity(), TensorUse.VALUE);
  }

  private void readPart(String member, String part, String model) throws IOException {
    String prefix = model.equals(DEFAULT_MODEL) ? "" : model + "/";
    TensorUse use = part.matches("weights|state_dict") ? TensorUse.VALUE : TensorUse.CONSTANT;
    if (member.endsWith("_config.json")) {
      for (var entry : parse(take(member)).get("config").members().entrySet()) {
        readPayload(prefix + entry.getKey(), "data/" + part + "/", entry.getValue(), use);
      }
    } else if (part.endsWith("inputs")) {
      readSaved(take(member), under(prefix + "(sample inputs)"), use);
    } else {
      readSaved(take(member), name -> prefix + name, use);
    }
  }

  private void readPayload(String name, String folder, Json payload, TensorUse use)
      throws IOException {
    String path = folder + payload.get("path_name").string();
    if (Boolean.TRUE.equals(payload.get("use_pickle").value())) {
      readSaved(take(path), under(name), use);
      return;
    }
    Storage storage = storages.computeIfAbsent(path, _ -> take(path).storageFrom(0, false));
    var part = new TensorFileContents();
    part.tensors()
        .add(
            MalformedFileException.withContext(
                "`" + name + "`", () -> rawTensor(name, payload.get("tensor_meta"), storage)));
    archive.add(part, UnaryOperator.identity(), use);
  }

  private TensorFileContents.FileTensor rawTensor(String name, Json meta, Storage storage) {
    long code = meta.get("dtype").count();
    String type = TYPES.getOrDefault(code, "number " + code);
    List<Long> shape = integers(meta.get("sizes"));
    List<Long> strides = integers(meta.get("strides"));
    long start = meta.get("storage_offset").get("as_int").count();
    try {
      if (meta.get("layout").count() != STRIDED_LAYOUT) {
        throw UnsupportedTensorException.ofKind("not strided");
      }
      if (storage.size() == 0 && Shapes.length(shape) > 0) {
        throw new UnsupportedTensorException("was exported without its values");
      }
      var layout = new StridedLayout(start, strides, archive.order, false, false, null);
      return new TensorFileContents.SupportedTensor(
          name, TorchTensors.view(type, shape, storage, layout));
    } catch (UnsupportedTensorException unsupported) {
      var bytes =
          new RawBytes("%s %s %s %s".formatted(type, shape, strides, start), List.of(storage));
      return new TensorFileContents.UnsupportedTensor(name, unsupported.reason, bytes);
    }
  }

  /** Reads a member that {@code torch.save} wrote. An empty one stands for nothing to save. */
  private void readSaved(ZipReader.ZipMember member, UnaryOperator<String> rename, TensorUse use)
      throws IOException {
    if (member.size() == 0) {
      return;
    }
    if (member.deflated() || member.stored().slice(0, 1).bytes().get() != 'P') {
      archive.skip(member, "is compressed, or was not written by torch.save", true);
      return;
    }
    ZipReader.ZipContents inner = ZipReader.read(member.stored());
    ZipReader.ZipMember pickle =
        inner.members().stream()
            .filter(each -> each.name().matches("[^/]*/data\\.pkl"))
            .findFirst()
            .orElseThrow(() -> new IllegalArgumentException("has no `data.pkl`"));
    TensorFileContents part = TorchFile.readZip(pickle, inner.members());
    part.skip(
        TensorFileContents.EXTRA_BYTES, "lies outside the zip archive that was read", inner.gaps());
    archive.add(part, rename, use);
  }

  private ZipReader.ZipMember take(String name) {
    ZipReader.ZipMember member = archive.take(name);
    if (member == null) {
      throw new IllegalArgumentException("`" + name + "` is not in the archive, or is used twice");
    }
    return member;
  }

  private static UnaryOperator<String> under(String parent) {
    return name -> TensorFileContents.nameWithin(parent, name);
  }

  private static Json parse(ZipReader.ZipMember member) throws IOException {
    if (member.size() > MAX_CONFIG_BYTES) {
      throw new IllegalArgumentException(
          "has " + member.size() + " bytes, and the limit is 100 MB");
    }
    try (InputStream in = member.open()) {
      return Json.parse(new ByteArrayInputStream(in.readNBytes((int) member.size())));
    }
  }

  private static List<Long> integers(Json list) {
    return list.items().stream().map(item -> item.get("as_int").count()).toList();
  }
}
