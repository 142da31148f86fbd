package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.MergedFinding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The {@code rank.json} of a rank that has ended, in a {@link SharedRun}.
 *
 * @param endedMillis the time of its end, by the clock of its own machine
 * @param findingKeys the {@link MergedFinding#key} of each of its findings
 * @param hasCollectives whether its traces have any to match
 */
record RankFile(
    ExitStatus.Reason reason,
    int exitCode,
    long endedMillis,
    List<String> findingKeys,
    boolean hasCollectives) {
  static Path pathOf(Path run, int rank) {
    return RunLayout.rankFolder(run, rank).resolve(RunLayout.RANK_INFO);
  }

  /** The file's bytes while its rank is running. */
  static byte[] running() {
    return JsonWriter.line(new Members().put("status", "running"));
  }

  /** Reads the files of all the ranks that have ended, by rank. */
  static SortedMap<Integer, RankFile> readEnded(Path run) throws IOException {
    var ended = new TreeMap<Integer, RankFile>();
    for (Path folder : FolderListing.rankFolders(run)) {
      int rank = RunLayout.rankOf(folder).orElseThrow();
      if (Files.exists(pathOf(run, rank))) {
        JsonFiles.read(pathOf(run, rank), RankFile::fromJson)
            .ifPresent(file -> ended.put(rank, file));
      }
    }
    return ended;
  }

  void write(Path run, int rank) throws IOException {
    Members fields =
        new Members()
            .put("status", reason.toString())
            .put("exit_code", exitCode)
            .put("ended", endedMillis)
            .put("findings", findingKeys)
            .putIfNotNull("collectives", hasCollectives ? true : null);
    AtomicFile.replace(pathOf(run, rank), out -> out.write(JsonWriter.line(fields)));
  }

  /** The exit status of the whole run, if this rank is the first that failed. */
  ExitStatus toExitStatus(int rank) {
    return new ExitStatus(
        reason, exitCode, new ExitStatus.RankStates(rank, List.of(), List.of(), List.of()));
  }

  private static Optional<RankFile> fromJson(Json json) {
    if (json.get("exit_code").isNull()) {
      return Optional.empty();
    }
    Json status = json.get("status");
    return Optional.of(
        new RankFile(
            Arrays.stream(ExitStatus.Reason.values())
                .filter(reason -> reason.toString().equals(status.string()))
                .findFirst()
                .orElseThrow(
                    () ->
                        status.unexpectedValue(
                            "one of " + Arrays.toString(ExitStatus.Reason.values()))),
            json.get("exit_code").intCount(),
            json.get("ended").count(),
            json.get("findings").strings(),
            Boolean.TRUE.equals(json.get("collectives").value())));
  }
}
