package dev.weir.dump.format;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The names of the folders and files in which a run stores its dumps; see {@code
 * docs/reference/formats/dump.md}.
 */
public final class DumpLayout {
  /** The version of the format. */
  public static final int VERSION = 1;

  /** The file that describes a run's dumps. */
  public static final String INFO = "dump_info.json";

  /** The file that lists a step's tensors. */
  public static final String INDEX = "index.jsonl";

  /** The file in which the PyTorch hook describes a step's set-up. */
  public static final String SETUP = "setup.json";

  /** The tensor that covers the free space of a pack, until the pack is finished. */
  public static final String UNUSED = "__unused__";

  /**
   * One step's folder.
   *
   * @param process numbers the rank's processes from 1, in the order in which they started dumping
   */
  public record StepFolder(int rank, int process, int step, Path folder) {
    private static final int PROCESS_SHIFT = 40;

    /** What a reader puts before the names of its tensors, to tell a rank's processes apart. */
    public String namePrefix() {
      return process == 1 ? "" : "process" + process + "/";
    }

    /** A tensor's position in its rank's step, after all the tensors of earlier processes. */
    public long orderOf(IndexEntry entry) {
      return ((long) (process - 1) << PROCESS_SHIFT) + entry.order();
    }

    @Override
    public String toString() {
      return "step " + step + " of rank " + rank + (process == 1 ? "" : "'s process " + process);
    }
  }

  private static final Pattern RANK_OR_STEP_PATH =
      Pattern.compile("(?s).*/" + RunLayout.RANK_FOLDER + "(/dump[0-9]*(/step[0-9]+)?)?");

  private DumpLayout() {}

  /** Whether a path ends in the folder of a rank, of a rank's process, or of a step. */
  public static boolean isRankOrStepPath(Path path) {
    return RANK_OR_STEP_PATH.matcher(path.toString()).matches();
  }

  /** The name of a pack, which is a file that many of a step's small tensors share. */
  public static String packName(int number) {
    return "pack" + number + ".safetensors";
  }

  /** Whether a file has the name of a pack. */
  public static boolean isPack(Path file) {
    return file.getFileName().toString().matches("pack[0-9]+\\.safetensors");
  }

  /** A run's rank folders, by rank. A number with leading zeros is not a rank's. */
  public static NavigableMap<Integer, Path> rankFolders(Path run) throws IOException {
    var found = new TreeMap<Integer, Path>();
    for (Path entry : list(run)) {
      OptionalInt rank = RunLayout.rankOf(entry);
      if (rank.isPresent()
          && entry.equals(RunLayout.rankFolder(run, rank.getAsInt()))
          && Files.isDirectory(entry)) {
        found.put(rank.getAsInt(), entry);
      }
    }
    return found;
  }

  /**
   * The subfolders whose names are a prefix and a number, by number. Empty if there is no folder.
   */
  public static NavigableMap<Integer, Path> numbered(Path folder, String prefix)
      throws IOException {
    var found = new TreeMap<Integer, Path>();
    for (Path entry : list(folder)) {
      String name = entry.getFileName().toString();
      if (name.matches(prefix + "(0|[1-9][0-9]{0,8})") && Files.isDirectory(entry)) {
        found.put(Integer.parseInt(name.substring(prefix.length())), entry);
      }
    }
    return found;
  }

  /** The folder of a process's steps. */
  public static Path processFolder(Path run, int rank, int process) {
    return RunLayout.rankFolder(run, rank).resolve(process == 1 ? "dump" : "dump" + process);
  }

  /** Every step's folder in a run. */
  public static List<StepFolder> stepFolders(Path run) throws IOException {
    var places = new ArrayList<StepFolder>();
    for (var rank : rankFolders(run).entrySet()) {
      NavigableMap<Integer, Path> processes = numbered(rank.getValue(), "dump");
      processes.put(1, rank.getValue().resolve("dump"));
      for (var process : processes.entrySet()) {
        numbered(process.getValue(), "step")
            .forEach(
                (step, folder) ->
                    places.add(new StepFolder(rank.getKey(), process.getKey(), step, folder)));
      }
    }
    return places;
  }

  /** Rejects a file of another version, in which any field may have a new meaning. */
  public static void requireVersion(Json object) {
    if (object.get("version").count() != VERSION) {
      throw object.get("version").unexpectedValue(VERSION + ", which is all that this Weir reads");
    }
  }

  private static List<Path> list(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }
}
