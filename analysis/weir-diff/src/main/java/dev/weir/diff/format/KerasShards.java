package dev.weir.diff.format;

import dev.weir.base.json.Json;
import dev.weir.diff.file.CompanionPath;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads weights that Keras has split over several HDF5 files. */
public final class KerasShards {
  private static final String INDEX = ".weights.json";

  private KerasShards() {}

  /** Whether a file lists Keras's shards. Other files have such names too. */
  public static boolean isIndex(Path file) throws IOException {
    if (!file.toString().endsWith(INDEX) || !Files.isRegularFile(file) || !Files.isReadable(file)) {
      return false;
    }
    return new FileProbe(file).head().contains("\"weight_map\"");
  }

  static TensorFileContents read(Path index) throws IOException {
    return MalformedFileException.whileReading(index, () -> read(index, Json.read(index)));
  }

  private static TensorFileContents read(Path index, Json json) throws IOException {
    Map<String, Json> filesByGroup = json.get("weight_map").members();
    Set<Path> shards = new LinkedHashSet<>();
    for (Json files : filesByGroup.values()) {
      for (Json file : files.value() instanceof String ? List.of(files) : files.items()) {
        shards.add(CompanionPath.resolve(index, file.string()));
      }
    }
    TensorFileContents contents = MultiFileModel.join(List.copyOf(shards));
    Set<String> groups = new HashSet<>();
    contents
        .tensors()
        .forEach(tensor -> groups.add(("/" + tensor.name()).replaceAll("/[^/]*$", "")));
    for (String group : filesByGroup.keySet()) {
      if (!groups.contains(group)) {
        throw new IllegalArgumentException("lists `" + group + "`, which none of its shards has");
      }
    }
    return contents;
  }
}
