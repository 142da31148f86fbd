package dev.weir.diff.format;

import dev.weir.base.json.Json;
import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a model that is split over several shard files, as Hugging Face's libraries write it. */
public final class MultiFileModel {
  /** The suffix of the index file, which lists the shards. */
  public static final String INDEX = ".index.json";

  private static final Pattern NUMBERED = Pattern.compile("(.+)-([0-9]{5})-of-([0-9]{5})(\\.\\w+)");

  private MultiFileModel() {}

  /** The files that an index lists, in order of first mention. */
  private static List<Path> listedIn(Path index) throws IOException {
    return List.copyOf(new LinkedHashSet<>(readWeightMap(index).values()));
  }

  /**
   * The model's name for a shard such as {@code model-00001-of-00002.bin}, or any other file's own
   * name.
   */
  public static String wholeName(Path file) {
    Matcher parts = NUMBERED.matcher(file.getFileName().toString());
    return parts.matches() ? parts.group(1) + parts.group(4) : file.getFileName().toString();
  }

  /** All the shards that a numbered file's name implies, or just the file if it is not numbered. */
  public static List<Path> siblingsOf(Path file) {
    Matcher parts = NUMBERED.matcher(file.getFileName().toString());
    var all = new ArrayList<Path>();
    for (int i = 1; parts.matches() && i <= Integer.parseInt(parts.group(3)); i++) {
      all.add(
          file.resolveSibling(
              String.format(
                  Locale.ROOT,
                  "%s-%05d-of-%s%s",
                  parts.group(1),
                  i,
                  parts.group(3),
                  parts.group(4))));
    }
    return all.contains(file) ? all : List.of(file);
  }

  /** Reads several shards as one file. */
  public static TensorFileContents join(List<Path> shards) throws IOException {
    var contents = new TensorFileContents();
    var fileByTensor = new HashMap<String, Path>();
    for (Path shard : shards) {
      TensorFileContents part = TensorFileFormats.read(shard, DeclaredTypes.none());
      for (TensorFileContents.FileTensor member : part.tensors()) {
        Path other = fileByTensor.put(member.name(), shard);
        if (other != null && !other.equals(shard)) {
          throw new MalformedFileException(
              shard, "`" + member.name() + "` is also in " + other.getFileName());
        }
      }
      contents = contents.withFormat(part.format());
      contents.tensors().addAll(part.tensors());
      contents.items().putAll(part.items());
      contents.companions().add(shard);
      contents.companions().addAll(part.companions());
      for (TensorFileContents.SkippedBytes each : part.skipped()) {
        contents.skipped().add(each.withName(shard.getFileName() + "/" + each.name()));
      }
    }
    return contents;
  }

  static TensorFileContents read(Path index) throws IOException {
    List<Path> listed = listedIn(index);
    TensorFileContents contents = join(listed);
    skipUnlisted(listed, contents);
    Map<String, Path> missing = readWeightMap(index);
    contents.tensors().forEach(member -> missing.remove(member.name()));
    if (!missing.isEmpty()) {
      Map.Entry<String, Path> each = missing.entrySet().iterator().next();
      throw new MalformedFileException(
          each.getValue(), "lacks `" + each.getKey() + "`, which " + index + " lists");
    }
    return contents;
  }

  /** Records as skipped any shard that the numbering implies and the index omits. */
  private static void skipUnlisted(List<Path> listed, TensorFileContents contents)
      throws IOException {
    var seen = new HashSet<Path>();
    var inIndex = new HashSet<>(listed);
    for (Path shard : listed) {
      for (Path sibling : seen.contains(shard) ? List.<Path>of() : siblingsOf(shard)) {
        if (seen.add(sibling) && !inIndex.contains(sibling) && Files.exists(sibling)) {
          contents.companions().add(sibling);
          contents.skip(
              "(unlisted " + sibling.getFileName() + ")",
              "is a shard that the index does not list",
              List.of(FileStorage.of(sibling)));
        }
      }
    }
  }

  private static Map<String, Path> readWeightMap(Path index) throws IOException {
    return MalformedFileException.whileReading(
        index,
        () -> {
          Json map = Json.read(index).get("weight_map");
          if (map.isNull()) {
            throw map.unexpectedValue("an object");
          }
          var fileByTensor = new LinkedHashMap<String, Path>();
          map.members()
              .forEach(
                  (name, file) -> {
                    if (file.string().isEmpty() || file.string().contains("/")) {
                      throw file.unexpectedValue("the name of a file beside the index");
                    }
                    fileByTensor.put(name, index.resolveSibling(file.string()));
                  });
          return fileByTensor;
        });
  }
}
