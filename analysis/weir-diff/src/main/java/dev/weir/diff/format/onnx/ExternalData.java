package dev.weir.diff.format.onnx;

import dev.weir.diff.file.CompanionPath;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The files beside a model that hold its tensors' bytes, and which parts of them are used. */
final class ExternalData {
  /** Writers pad with zeros, to align a tensor to at most this many bytes. */
  private static final int MAX_ALIGNMENT = 1 << 20;

  private final Path model;
  private final Map<String, FileStorage> byLocation = new HashMap<>();
  private final Map<FileStorage, List<FileStorage>> usedRanges = new LinkedHashMap<>();

  ExternalData(Path model) {
    this.model = model;
  }

  /**
   * The bytes that a tensor's {@code external_data} refers to.
   *
   * @param neededBytes the length if it gives none; negative for the rest of the file
   */
  FileStorage bytesOf(Map<String, String> reference, long neededBytes) throws IOException {
    String location = reference.getOrDefault("location", "");
    if (location.isEmpty()) {
      throw new IllegalArgumentException("has external data with no location");
    }
    FileStorage file = byLocation.get(location);
    if (file == null) {
      file = FileStorage.of(CompanionPath.resolve(model, location));
      byLocation.put(location, file);
    }
    long offset = count(reference, "offset");
    long length = count(reference, "length");
    if (length == 0) {
      length = neededBytes < 0 ? file.size() - offset : neededBytes;
    }
    FileStorage bytes = file.slice(offset, length);
    usedRanges.computeIfAbsent(file, _ -> new ArrayList<>()).add(bytes);
    return bytes;
  }

  /** Lists the files as companions, and skips their bytes that are neither used nor padding. */
  void accountFor(TensorFileContents contents) throws IOException {
    var unused = new ArrayList<FileStorage>();
    for (var each : usedRanges.entrySet()) {
      contents.companions().add(each.getKey().file());
      for (FileStorage gap : each.getKey().without(each.getValue())) {
        if (!gap.isPadding(MAX_ALIGNMENT)) {
          unused.add(gap);
        }
      }
    }
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "is external data that none of the model's tensors uses",
        unused);
  }

  private static long count(Map<String, String> reference, String key) {
    String text = reference.getOrDefault(key, "0");
    if (!text.matches("[0-9]{1,18}")) {
      throw new IllegalArgumentException(
          "has external data whose %s is `%s`, which is not a number of bytes"
              .formatted(key, text));
    }
    return Long.parseLong(text);
  }
}
