package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.base.rank.JobId;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a run directory that other machines fill too. It takes no lock, since shared
 * file systems may have none: a claim is a new file, and a change is a rename.
 */
public final class SharedRun {
  private static final String RANK_INFO = "rank.json";
  private static final int MOST_NAMED = 1 << 20;
  private static final long POLL_NANOS = 50_000_000;

  private final RunDirectory directory;
  private final RunInfo info;
  private final int rank;

  private SharedRun(Path root, RunInfo info, int rank) {
    directory = new RunDirectory(root, info, this);
    this.info = info;
    this.rank = rank;
  }

  /**
   * Claims a rank of the job that {@code info} names.
   *
   * @throws IOException if the folder is another job's, or that rank has been here
   */
  public static SharedRun join(Path root, RunInfo info, int rank) throws IOException {
    RunDirectory.prepare(root);
    var first = new ByteArrayOutputStream();
    info.write(first, null);
    boolean foreign = RunDirectory.hasTracesOfARun(root) && RunDirectory.readInfo(root).isEmpty();
    if (!foreign) {
      var _ = claim(root.resolve(RunLayout.RUN_INFO), first.toByteArray());
    }
    RunInfo known = foreign ? null : RunDirectory.readInfo(root).orElse(null);
    if (known == null
        || !Objects.equals(known.job(), info.job())
        || known.ranks() != info.ranks()) {
      throw RunDirectory.taken(root, "another job's run");
    }
    var shared = new SharedRun(root, known, rank);
    byte[] running = JsonWriter.line(new Members().put("status", "running"));
    if (!claim(PrivateFiles.createFolders(shared.folder()).resolve(RANK_INFO), running)) {
      throw RunDirectory.taken(root, "a run of rank " + rank);
    }
    return shared;
  }

  /**
   * Joins the folder that a job's ranks agree on by themselves, or returns null if their launcher
   * gives them no way to. Where this rank of a job by that name has been already, it takes the
   * next.
   */
  public static @Nullable SharedRun joinUnder(Path parent, RunInfo info, int rank)
      throws IOException {
    for (int attempt = 1; !JobId.UNKNOWN.equals(info.job()); attempt++) {
      Path root = parent.resolve("job-" + info.job() + (attempt == 1 ? "" : "-" + attempt));
      if (!Files.exists(root.resolve("rank" + rank))
          && RunDirectory.readInfo(root).map(known -> known.ranks() == info.ranks()).orElse(true)) {
        return join(root, info, rank);
      }
    }
    return null;
  }

  /** The ranks of a stored run that have not ended, where each had a Weir of its own. */
  public static List<Integer> unended(Path root, RunInfo info) throws IOException {
    SortedMap<Integer, Json> ended = new SharedRun(root, info, 0).ended();
    return IntStream.range(0, info.job() == null ? 0 : Math.min(info.ranks(), MOST_NAMED))
        .boxed()
        .filter(each -> !ended.containsKey(each))
        .toList();
  }

  /** Its directory. */
  public RunDirectory directory() {
    return directory;
  }

  /** This process's. */
  public int rank() {
    return rank;
  }

  /**
   * Stores this rank's part, and merges all that are there.
   *
   * @param keys by which other ranks know the findings that they have too
   */
  public void finish(ExitStatus ending, AtomicFile.ContentWriter findings, List<String> keys)
      throws IOException {
    AtomicFile.replace(folder().resolve(RunLayout.FINDINGS), findings);
    Members own =
        new Members()
            .put("status", ending.reason().toString())
            .put("exit_code", ending.exitCode())
            .put("ended", System.currentTimeMillis())
            .put("findings", keys);
    AtomicFile.replace(folder().resolve(RANK_INFO), out -> out.write(JsonWriter.line(own)));
    FileRendezvous.markEnded(directory.root(), rank);
    // Whoever renames last looks again afterwards, so the last word has every rank that has ended.
    for (SortedMap<Integer, Json> merged = new TreeMap<>(), ended = ended();
        !ended.keySet().equals(merged.keySet());
        ended = ended()) {
      merge(ended);
      merged = ended;
    }
  }

  /** Waits a while for the other ranks to end, and gives the ranks that have each finding. */
  public Map<String, List<Integer>> awaitOthers(Duration patience, BooleanSupplier givenUp)
      throws IOException {
    long start = System.nanoTime();
    while (!isOver(ended())
        && !givenUp.getAsBoolean()
        && System.nanoTime() - start < patience.toNanos()) {
      LockSupport.parkNanos(POLL_NANOS);
    }
    var ranks = new HashMap<String, List<Integer>>();
    ended()
        .forEach(
            (other, json) ->
                json.get("findings")
                    .strings()
                    .forEach(key -> ranks.computeIfAbsent(key, _ -> new ArrayList<>()).add(other)));
    return ranks;
  }

  /** Whether this rank is the first to ask to print a finding. If that cannot be told, it is. */
  public boolean mayPrint(String key) {
    try {
      Path folder = PrivateFiles.createFolders(FileRendezvous.folderOf(directory.root()));
      return PrivateFiles.publish(folder.resolve("printed-" + key), new byte[0]);
    } catch (IOException _) {
      return true;
    }
  }

  private static boolean claim(Path file, byte[] contents) throws IOException {
    try {
      return PrivateFiles.publish(file, contents);
    } catch (IOException failure) {
      throw FailureMessages.at(file, failure);
    }
  }

  void abandon() throws IOException {
    Files.delete(folder().resolve(RANK_INFO));
    Files.delete(folder());
  }

  private Path folder() {
    return directory.root().resolve("rank" + rank);
  }

  private SortedMap<Integer, Json> ended() throws IOException {
    var ended = new TreeMap<Integer, Json>();
    for (Map.Entry<Integer, Path> folder :
        DumpLayout.numbered(directory.root(), "rank").entrySet()) {
      Path file = folder.getValue().resolve(RANK_INFO);
      Json json = Files.exists(file) ? read(file) : null;
      if (json != null && !json.get("exit_code").isNull()) {
        ended.put(folder.getKey(), json);
      }
    }
    return ended;
  }

  private boolean isOver(Map<Integer, Json> ended) throws IOException {
    return ended.size()
        >= (info.ranks() > 0 ? info.ranks() : DumpLayout.numbered(directory.root(), "rank").size());
  }

  private void merge(SortedMap<Integer, Json> ended) throws IOException {
    var reports = new ArrayList<Json>();
    for (int other : ended.keySet()) {
      reports.add(read(directory.root().resolve("rank" + other).resolve(RunLayout.FINDINGS)));
    }
    Members all =
        new Members()
            .put("traces", joined(reports, "traces"))
            .put("errors", reports.stream().mapToLong(each -> each.get("errors").count()).sum())
            .put(
                "warnings", reports.stream().mapToLong(each -> each.get("warnings").count()).sum());
    for (String list : List.of("run_warnings", "unreadable")) {
      all.putIfNotNull(list, joined(reports, list).isEmpty() ? null : joined(reports, list));
    }
    ExitStatus ending = endingOf(ended);
    all.putIfNotNull("failed", ending.succeeded() ? null : true);
    AtomicFile.replace(
        directory.root().resolve(RunLayout.FINDINGS), out -> out.write(JsonWriter.line(all)));
    boolean known = isOver(ended) || !ending.succeeded();
    AtomicFile.replace(
        directory.root().resolve(RunLayout.RUN_INFO),
        out -> info.write(out, known ? ending : null));
  }

  /** That of the first rank to end badly, by the machines' own clocks. */
  private static ExitStatus endingOf(SortedMap<Integer, Json> ended) {
    return ended.entrySet().stream()
        .sorted(Comparator.comparingLong(each -> each.getValue().get("ended").count()))
        .map(
            each ->
                new ExitStatus(
                    ExitStatus.Reason.valueOf(
                        each.getValue()
                            .get("status")
                            .string()
                            .toUpperCase(Locale.ROOT)
                            .replace('-', '_')),
                    each.getValue().get("exit_code").smallCount(),
                    new ExitStatus.RankStates(each.getKey(), List.of(), List.of(), List.of())))
        .filter(ending -> !ending.succeeded())
        .findFirst()
        .orElse(new ExitStatus(ExitStatus.Reason.EXITED, 0, null));
  }

  private static List<Object> joined(List<Json> reports, String list) {
    return reports.stream()
        .flatMap(each -> each.get(list).items().stream())
        .map(item -> Objects.requireNonNull(item.value()))
        .toList();
  }

  private static Json read(Path file) throws IOException {
    try {
      return Json.read(file);
    } catch (IllegalArgumentException broken) {
      throw new IOException(file + ": " + broken.getMessage(), broken);
    }
  }
}
