package dev.weir.dump.format;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Where a run keeps its dumps; see {@code docs/reference/formats/dump.md}. */
public final class DumpLayout {
  /** The version of the format. */
  public static final int VERSION = 1;

  /** The file that describes a run's dumps. */
  public static final String INFO = "dump_info.json";

  /** The file that lists a step's tensors. */
  public static final String INDEX = "index.jsonl";

  /**
   * One step's folder.
   *
   * @param process 1 for the first of its rank's processes to dump
   */
  public record Place(int rank, int process, int step, Path folder) {
    @Override
    public String toString() {
      return "step " + step + " of rank " + rank + (process == 1 ? "" : "'s process " + process);
    }
  }

  private DumpLayout() {}

  /** The folder of a process's steps. */
  public static Path processFolder(Path run, int rank, int process) {
    return run.resolve("rank" + rank).resolve(process == 1 ? "dump" : "dump" + process);
  }

  /** Every step's folder in a run. */
  public static List<Place> places(Path run) throws IOException {
    var places = new ArrayList<Place>();
    for (var rank : numbered(run, "rank").entrySet()) {
      NavigableMap<Integer, Path> processes = numbered(rank.getValue(), "dump");
      processes.put(1, rank.getValue().resolve("dump"));
      for (var process : processes.entrySet()) {
        numbered(process.getValue(), "step")
            .forEach(
                (step, folder) ->
                    places.add(new Place(rank.getKey(), process.getKey(), step, folder)));
      }
    }
    return places;
  }

  /** The folders in a folder that are named by a word and a number; none if it is no folder. */
  public static NavigableMap<Integer, Path> numbered(Path folder, String word) throws IOException {
    var found = new TreeMap<Integer, Path>();
    if (Files.isDirectory(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
        for (Path entry : entries) {
          String name = entry.getFileName().toString();
          if (name.matches(word + "(0|[1-9][0-9]{0,8})") && Files.isDirectory(entry)) {
            found.put(Integer.parseInt(name.substring(word.length())), entry);
          }
        }
      } catch (DirectoryIteratorException failure) {
        throw failure.getCause();
      }
    }
    return found;
  }

  /** Refuses a file of another version, which may give any field a new meaning. */
  public static void requireVersion(Json object) {
    if (object.get("version").count() != VERSION) {
      throw object.get("version").refusal(VERSION + ", which is all that this Weir reads");
    }
  }
}
