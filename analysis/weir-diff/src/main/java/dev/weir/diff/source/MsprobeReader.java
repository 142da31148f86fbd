package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.set.TensorEntry;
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

/** Reads msprobe's dumps: a whole run, one step, one rank, or one index file. */
final class MsprobeReader {

  private static final String INDEX = "dump.json";
  private static final String DEBUG = "debug.json";
  private static final String STEP = "step([0-9]{1,9})";
  private static final String RANK = "rank([0-9]{1,9})?|proc[0-9]+";
  private static final Pattern FRAME =
      Pattern.compile("File (.+?), line ([0-9]+), in .*", Pattern.DOTALL);
  private static final int MAX_FRAMES = 4;

  private MsprobeReader() {}

  static boolean read(Path path, TensorCollector into) throws IOException {
    String name = SortedListing.nameOf(path);
    boolean isIndex =
        name.toLowerCase(Locale.ROOT).endsWith(".json")
            && !name.endsWith(".index.json")
            && !name.endsWith(".weights.json")
            && Files.isRegularFile(path);
    boolean found;
    if (isIndex || (isRankFolder(path) && looksLikeIndex(path.resolve(INDEX)))) {
      Path folder = isIndex ? SortedListing.parentOf(path) : path;
      Integer step = numberIn(SortedListing.nameOf(SortedListing.parentOf(folder)), STEP);
      Integer rank = numberIn(SortedListing.nameOf(folder), RANK);
      readRank(folder, isIndex ? path : folder.resolve(INDEX), step, rank == null ? 0 : rank, into);
      into.set.setOneStep(true);
      found = true;
    } else if (readStep(path, numberIn(name, STEP), into)) {
      into.set.setOneStep(true);
      found = true;
    } else {
      found = false;
      for (SortedListing.NameMatch step : SortedListing.matching(path, STEP)) {
        found |= readStep(step.path(), step.number(1), into);
      }
    }
    if (found) {
      into.set.setFirstStep(0);
    }
    return found;
  }

  private static boolean isRankFolder(Path folder) {
    return Files.isRegularFile(folder.resolve(INDEX))
        || Files.isDirectory(folder.resolve(MsprobeIndex.TENSORS));
  }

  /**
   * Any folder may have a {@code dump.json}, so its contents decide. An empty or absent one counts
   * as msprobe's, because a crash leaves those.
   */
  private static boolean looksLikeIndex(Path file) throws IOException {
    if (!Files.isRegularFile(file) || Files.size(file) == 0) {
      return true;
    }
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(4096), StandardCharsets.ISO_8859_1)
          .matches("(?s).*\"(task|data)\".*");
    }
  }

  /** Processes with no rank are numbered in the order of their ids. */
  private static boolean readStep(Path folder, @Nullable Integer step, TensorCollector into)
      throws IOException {
    List<Path> ranks =
        SortedListing.matching(folder, RANK).stream()
            .map(SortedListing.NameMatch::path)
            .filter(MsprobeReader::isRankFolder)
            .toList();
    List<Integer> explicitRanks = new ArrayList<>();
    ranks.forEach(each -> explicitRanks.add(numberIn(SortedListing.nameOf(each), RANK)));
    int freeRank = 0;
    for (Path each : ranks) {
      Integer rank = numberIn(SortedListing.nameOf(each), RANK);
      while (rank == null && explicitRanks.contains(freeRank)) {
        freeRank++;
      }
      readRank(each, each.resolve(INDEX), step, rank == null ? freeRank++ : rank, into);
    }
    return !ranks.isEmpty();
  }

  private static void readRank(
      Path folder, Path index, @Nullable Integer step, int rank, TensorCollector into)
      throws IOException {
    int before = into.set.size();
    into.claims.assignScope(folder, step, rank, "");
    into.claims.assignScope(
        index.resolveSibling(MsprobeIndex.TENSORS), step, rank, MsprobeIndex.TENSORS + "/");
    into.claims.claimAll(
        List.of(index, folder.resolve("stack.json"), folder.resolve("construct.json")));
    Path debug = folder.resolve(DEBUG);
    if (Files.isRegularFile(debug) && !index.endsWith(DEBUG)) {
      into.claims.claim(debug);
      into.set.addUnread(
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
      Json dump = MalformedFileException.whileReading(index, () -> Json.read(index));
      if (!(dump.value() instanceof Map<?, ?> top && top.containsKey("data"))) {
        throw new MalformedFileException(
            index, "holds no tensors: it is JSON, but no msprobe dump, which has `data`");
      }
      Map<String, List<String>> callStacks = readCallStacks(folder.resolve("stack.json"));
      var _ =
          MalformedFileException.whileReading(
              index,
              () -> new MsprobeIndex(index, step, rank, into).read(dump.get("data"), callStacks));
    }
    if (into.set.size() == before) {
      into.set.warn(
          folder + ": its index lists nothing, as after a crash, so its order is not known");
      for (SortedListing.NameMatch file :
          SortedListing.matching(index.resolveSibling(MsprobeIndex.TENSORS), "(.+)\\.(pt|npy)")) {
        var position = new TensorEntry.RunPosition(step, rank, into.set.size() - before);
        String name = file.name().group(1);
        into.set.add(
            new TensorEntry(
                name,
                position,
                into.readSingleTensor(file.path(), name, step, rank),
                Provenance.NONE));
      }
    }
  }

  /**
   * Reads {@code stack.json}. Each member maps a call's name to its frames or, in newer files, an
   * id to a list of names and their frames.
   */
  private static Map<String, List<String>> readCallStacks(Path file) throws IOException {
    var callStacks = new HashMap<String, List<String>>();
    if (!Files.exists(file) || Files.size(file) == 0) {
      return callStacks;
    }
    return MalformedFileException.whileReading(
        file,
        () -> {
          for (Map.Entry<String, Json> member : Json.read(file).members().entrySet()) {
            List<Json> items = member.getValue().items();
            if (items.size() == 2 && items.getFirst().value() instanceof List<?>) {
              List<String> callStack = callStackOf(items.getLast().strings());
              items.getFirst().strings().forEach(name -> callStacks.put(name, callStack));
            } else {
              callStacks.put(member.getKey(), callStackOf(member.getValue().strings()));
            }
          }
          return callStacks;
        });
  }

  /** The frameworks' own frames are left out, unless there are no others. */
  private static List<String> callStackOf(List<String> frames) {
    List<String> all =
        frames.stream().map(frame -> FRAME.matcher(frame).replaceFirst("$1:$2")).toList();
    List<String> own =
        all.stream()
            .filter(frame -> !frame.matches("(?s).*/(msprobe|torch|torch_npu|mindspore)/.*"))
            .toList();
    return (own.isEmpty() ? all : own).stream().limit(MAX_FRAMES).toList();
  }

  private static @Nullable Integer numberIn(String name, String pattern) {
    Matcher parts = Pattern.compile(pattern).matcher(name);
    return parts.matches() && parts.group(1) != null ? Integer.valueOf(parts.group(1)) : null;
  }
}
