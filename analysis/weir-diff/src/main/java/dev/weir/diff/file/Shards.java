package dev.weir.diff.file;

import dev.weir.base.json.Json;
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

/** Reads a model that is split over several files, as Hugging Face's libraries write one. */
public final class Shards {
  /** How the name of the file ends that lists them. */
  public static final String INDEX = ".index.json";

  private static final Pattern NUMBERED = Pattern.compile("(.+)-([0-9]{5})-of-([0-9]{5})(\\.\\w+)");

  private Shards() {}

  /** The files that an index names, in the order in which it first does. */
  private static List<Path> listedIn(Path index) throws IOException {
    return List.copyOf(new LinkedHashSet<>(homes(index).values()));
  }

  /**
   * What the whole is called, for a file such as {@code model-00001-of-00002.bin}; else its name.
   */
  public static String wholeName(Path file) {
    Matcher parts = NUMBERED.matcher(file.getFileName().toString());
    return parts.matches() ? parts.group(1) + parts.group(4) : file.getFileName().toString();
  }

  /** The files that a numbered one's name says there are, or just it. */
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

  /** Reads them as one. */
  public static TensorFileContents join(List<Path> shards) throws IOException {
    var contents = new TensorFileContents();
    var homes = new HashMap<String, Path>();
    for (Path shard : shards) {
      TensorFileContents part = TensorFileFormats.readOne(shard);
      for (TensorFileContents.Member member : part.members()) {
        Path other = homes.put(member.name(), shard);
        if (other != null && !other.equals(shard)) {
          throw new MalformedFileException(
              shard, "`" + member.name() + "` is also in " + other.getFileName());
        }
      }
      contents.members().addAll(part.members());
      contents.items().putAll(part.items());
      contents.companions().add(shard);
      for (TensorFileContents.Skipped each : part.skipped()) {
        String name = shard.getFileName() + "/" + each.name();
        contents
            .skipped()
            .add(
                new TensorFileContents.Skipped(
                    name, each.why(), each.bytes(), each.couldHoldTensors()));
      }
    }
    return contents;
  }

  static TensorFileContents read(Path index) throws IOException {
    List<Path> listed = listedIn(index);
    TensorFileContents contents = join(listed);
    skipUnlisted(listed, contents);
    Map<String, Path> lacking = homes(index);
    contents.members().forEach(member -> lacking.remove(member.name()));
    if (!lacking.isEmpty()) {
      Map.Entry<String, Path> each = lacking.entrySet().iterator().next();
      throw new MalformedFileException(
          each.getValue(), "lacks `" + each.getKey() + "`, which " + index + " lists");
    }
    return contents;
  }

  /** The numbers in the shards' names may tell of one that the index leaves out. */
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

  private static Map<String, Path> homes(Path index) throws IOException {
    return MalformedFileException.in(
        index,
        () -> {
          Json map = Json.read(index).get("weight_map");
          if (map.isNull()) {
            throw map.refusal("an object");
          }
          var homes = new LinkedHashMap<String, Path>();
          map.members()
              .forEach(
                  (name, file) -> {
                    if (file.string().isEmpty() || file.string().contains("/")) {
                      throw file.refusal("the name of a file beside the index");
                    }
                    homes.put(name, index.resolveSibling(file.string()));
                  });
          return homes;
        });
  }
}
