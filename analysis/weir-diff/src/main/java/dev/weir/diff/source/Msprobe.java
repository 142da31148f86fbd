package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.dump.format.Provenance;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds msprobe's dumps: a whole run, one step, one rank, or one index. */
final class Msprobe {
  static final String TENSORS = "dump_tensor_data";

  private static final String INDEX = "dump.json";
  private static final String DEBUG = "debug.json";
  private static final String STEP = "step([0-9]{1,9})";
  private static final String RANK = "rank([0-9]{1,9})?|proc[0-9]+";
  private static final Pattern FRAME =
      Pattern.compile("File (.+?), line ([0-9]+), in .*", Pattern.DOTALL);
  private static final int FRAMES = 4;

  private Msprobe() {}

  static boolean read(Path path, TensorSet into) throws IOException {
    String name = Listing.nameOf(path);
    boolean isIndex =
        name.toLowerCase(Locale.ROOT).endsWith(".json")
            && !name.endsWith(".index.json")
            && Files.isRegularFile(path);
    boolean found;
    if (isIndex || (isRank(path) && startsAsIndex(path.resolve(INDEX)))) {
      Path folder = isIndex ? Listing.above(path) : path;
      Integer step = numberIn(Listing.nameOf(Listing.above(folder)), STEP);
      Integer rank = numberIn(Listing.nameOf(folder), RANK);
      readRank(folder, isIndex ? path : folder.resolve(INDEX), step, rank == null ? 0 : rank, into);
      into.isOneStep = true;
      found = true;
    } else if (readStep(path, numberIn(name, STEP), into)) {
      into.isOneStep = true;
      found = true;
    } else {
      found = false;
      for (Listing.Match step : Listing.matching(path, STEP)) {
        found |= readStep(step.path(), step.number(1), into);
      }
    }
    into.firstStep = found ? 0 : into.firstStep;
    return found;
  }

  private static boolean isRank(Path folder) {
    return Files.isRegularFile(folder.resolve(INDEX)) || Files.isDirectory(folder.resolve(TENSORS));
  }

  /**
   * Any folder may have a file of that name. One that a crash left empty or absent is msprobe's.
   */
  private static boolean startsAsIndex(Path file) throws IOException {
    if (!Files.isRegularFile(file) || Files.size(file) == 0) {
      return true;
    }
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(4096), StandardCharsets.ISO_8859_1)
          .matches("(?s).*\"(task|data)\".*");
    }
  }

  /** Processes with no rank are numbered in the order of their ids. */
  private static boolean readStep(Path folder, @Nullable Integer step, TensorSet into)
      throws IOException {
    List<Path> ranks =
        Listing.matching(folder, RANK).stream()
            .map(Listing.Match::path)
            .filter(Msprobe::isRank)
            .toList();
    List<Integer> given = new ArrayList<>();
    ranks.forEach(each -> given.add(numberIn(Listing.nameOf(each), RANK)));
    int spare = 0;
    for (Path each : ranks) {
      Integer rank = numberIn(Listing.nameOf(each), RANK);
      while (rank == null && given.contains(spare)) {
        spare++;
      }
      readRank(each, each.resolve(INDEX), step, rank == null ? spare++ : rank, into);
    }
    return !ranks.isEmpty();
  }

  private static void readRank(
      Path folder, Path index, @Nullable Integer step, int rank, TensorSet into)
      throws IOException {
    int before = into.entries.size();
    into.files.scope(folder, step, rank, "");
    into.files.scope(index.resolveSibling(TENSORS), step, rank, TENSORS + "/");
    into.files.claimAll(
        List.of(index, folder.resolve("stack.json"), folder.resolve("construct.json")));
    Path debug = folder.resolve(DEBUG);
    if (Files.isRegularFile(debug) && !index.endsWith(DEBUG)) {
      into.files.claim(debug);
      into.addUnread(
          DEBUG,
          step,
          rank,
          new TensorEntry.Unreadable(
              debug,
              "has statistics of variables that the program saved, which Weir does not read",
              RawBytes.of(FileStorage.of(debug)),
              true));
    }
    if (Files.exists(index) && Files.size(index) > 0) {
      Json dump = MalformedFileException.in(index, () -> Json.read(index));
      if (!(dump.value() instanceof Map<?, ?> top && top.containsKey("data"))) {
        throw new MalformedFileException(
            index, "holds no tensors: it is JSON, but no msprobe dump, which has `data`");
      }
      Map<String, List<String>> sites = sites(folder.resolve("stack.json"));
      var _ =
          MalformedFileException.in(
              index, () -> new MsprobeIndex(index, step, rank, into).read(dump.get("data"), sites));
    }
    if (into.entries.size() == before) {
      into.warnings.add(
          folder + ": its index lists nothing, as after a crash, so its order is not known");
      for (Listing.Match file :
          Listing.matching(index.resolveSibling(TENSORS), "(.+)\\.(pt|npy)")) {
        var place = new TensorEntry.Place(step, rank, into.entries.size() - before);
        String name = file.name().group(1);
        into.entries.add(
            new TensorEntry(
                name, place, into.readLone(file.path(), name, step, rank), Provenance.NONE));
      }
    }
  }

  /** A member is an entry's name and its frames; or in newer files, an id, names and frames. */
  private static Map<String, List<String>> sites(Path file) throws IOException {
    var sites = new HashMap<String, List<String>>();
    if (!Files.exists(file) || Files.size(file) == 0) {
      return sites;
    }
    return MalformedFileException.in(
        file,
        () -> {
          for (Map.Entry<String, Json> member : Json.read(file).members().entrySet()) {
            List<Json> items = member.getValue().items();
            if (items.size() == 2 && items.getFirst().value() instanceof List<?>) {
              List<String> site = siteOf(items.getLast().strings());
              items.getFirst().strings().forEach(name -> sites.put(name, site));
            } else {
              sites.put(member.getKey(), siteOf(member.getValue().strings()));
            }
          }
          return sites;
        });
  }

  /** The frameworks' own frames are left out, unless there are no others. */
  private static List<String> siteOf(List<String> frames) {
    List<String> all =
        frames.stream().map(frame -> FRAME.matcher(frame).replaceFirst("$1:$2")).toList();
    List<String> own =
        all.stream()
            .filter(frame -> !frame.matches("(?s).*/(msprobe|torch|torch_npu|mindspore)/.*"))
            .toList();
    return (own.isEmpty() ? all : own).stream().limit(FRAMES).toList();
  }

  private static @Nullable Integer numberIn(String name, String pattern) {
    Matcher parts = Pattern.compile(pattern).matcher(name);
    return parts.matches() && parts.group(1) != null ? Integer.valueOf(parts.group(1)) : null;
  }
}
