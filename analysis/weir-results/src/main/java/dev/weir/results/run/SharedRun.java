package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.base.rank.JobId;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.run.SharedMatch.Round;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a run directory that the job's other ranks also write to, perhaps from other
 * machines. It takes no lock, since a shared file system may have none: a claim is a new file, and
 * a change is a rename.
 */
final class SharedRun {
  @FunctionalInterface
  private interface Condition {
    boolean holds() throws IOException;
  }

  /** Bounds the work for a {@code run.json} that states an absurd number of ranks. */
  private static final int MAX_RANKS_LISTED = 1 << 20;

  private static final long POLL_NANOS = 50_000_000;

  /** How long the ranks have to end, or to enter a call, after one of them has failed. */
  private static final Duration FAILURE_GRACE = Duration.ofSeconds(3);

  /** How long a failed rank waits for another to match, since its exit would end that one too. */
  private static final Duration WAIT_FOR_MATCH = Duration.ofSeconds(30);

  private final Path root;
  private final SharedMatch match;
  private final RunDirectory directory;
  private final int rankCount;
  private final int rank;

  private SharedRun(Path root, RunInfo info, int rank) {
    this.root = root;
    match = new SharedMatch(root);
    directory = new RunDirectory(root, info, rank);
    rankCount = info.ranks();
    this.rank = rank;
  }

  /**
   * Claims a rank of the job that {@code info} names.
   *
   * @throws IOException if the folder belongs to another job, or that rank has already claimed it
   */
  static SharedRun join(Path root, RunInfo info, int rank) throws IOException {
    RunDirectory.ensureFolder(root);
    boolean foreign = RunDirectory.holdsRunFiles(root) && RunInfo.read(root).isEmpty();
    if (!foreign) {
      var _ = claim(root.resolve(RunLayout.RUN_INFO), info.toJson(null));
    }
    RunInfo stored = foreign ? null : RunInfo.read(root).orElse(null);
    if (stored == null
        || !Objects.equals(stored.job(), info.job())
        || stored.ranks() != info.ranks()) {
      throw RunDirectory.alreadyHolds(root, "another job's run");
    }
    PrivateFiles.createFolders(RunLayout.rankFolder(root, rank));
    if (!claim(RankFile.pathOf(root, rank), RankFile.running())) {
      throw RunDirectory.alreadyHolds(root, "a run of rank " + rank);
    }
    return new SharedRun(root, stored, rank);
  }

  /**
   * Joins a folder that is named for the job's id, or returns null if the launcher provides no id.
   * If this rank has already been in that folder, it takes the next free suffix.
   */
  static @Nullable SharedRun joinUnder(Path parent, RunInfo info, int rank) throws IOException {
    if (JobId.UNKNOWN.equals(info.job())) {
      return null;
    }
    for (int attempt = 1; ; attempt++) {
      Path root = parent.resolve("job-" + info.job() + (attempt == 1 ? "" : "-" + attempt));
      if (!Files.exists(RunLayout.rankFolder(root, rank))
          && RunInfo.read(root).map(stored -> stored.ranks() == info.ranks()).orElse(true)) {
        return join(root, info, rank);
      }
    }
  }

  /** The ranks of a stored run that have not recorded their end. Empty if it is not shared. */
  static List<Integer> unfinishedRanks(Path root, RunInfo info) throws IOException {
    SortedMap<Integer, RankFile> ended = RankFile.readEnded(root);
    return IntStream.range(0, info.job() == null ? 0 : Math.min(info.ranks(), MAX_RANKS_LISTED))
        .boxed()
        .filter(each -> !ended.containsKey(each))
        .toList();
  }

  /** The stacks in the ranks' own files, also of Weirs that were killed before they merged. */
  static List<RankStack> storedStacks(Path root) throws IOException {
    var stacks = new ArrayList<RankStack>();
    for (Path folder : FolderListing.rankFolders(root)) {
      if (Files.exists(folder.resolve(RunLayout.FINDINGS))) {
        stacks.addAll(FindingsFile.readVerbatim(folder).stacks());
      }
    }
    return stacks;
  }

  RunDirectory directory() {
    return directory;
  }

  int rank() {
    return rank;
  }

  /** Stores this rank's results, and merges those of all the ranks that have ended. */
  void finish(ExitStatus exit, CheckResults results) throws IOException {
    FindingsFile.write(RunLayout.rankFolder(root, rank), results);
    List<String> keys =
        MergedFinding.of(results.traces()).stream().map(MergedFinding::key).toList();
    boolean hasCollectives =
        results.traces().stream().anyMatch(each -> each.collectives().events() > 0);
    new RankFile(exit.reason(), exit.exitCode(), System.currentTimeMillis(), keys, hasCollectives)
        .write(root, rank);
    FileRendezvous.markEnded(root, rank);
    mergeUntilCurrent();
  }

  /**
   * Does this rank's part in matching the job's collectives, after {@link #finish}. The last rank
   * to end matches them. So does the first to fail, unless all the others end soon after it.
   */
  JobMatch matchCollectives(boolean failed, SuppressionSet suppressions, BooleanSupplier cancelled)
      throws IOException {
    SortedMap<Integer, RankFile> ended = RankFile.readEnded(root);
    if (ended.values().stream().noneMatch(RankFile::hasCollectives)) {
      return new JobMatch.NotNeeded();
    }
    boolean allEnded = haveAllEnded(ended);
    if (!allEnded && failed && match.claim(Round.FAILURE)) {
      allEnded = await(() -> haveAllEnded(RankFile.readEnded(root)), FAILURE_GRACE, cancelled);
      if (!allEnded) {
        return matchAndMerge(Round.FAILURE, suppressions);
      }
    }
    if (allEnded && match.claim(Round.END)) {
      return matchAndMerge(Round.END, suppressions);
    }
    Round awaited = allEnded ? Round.END : Round.FAILURE;
    Condition isStored = () -> match.latest().filter(it -> it.compareTo(awaited) >= 0).isPresent();
    return failed && await(isStored, WAIT_FOR_MATCH, cancelled)
        ? new JobMatch.Done(merged(RankFile.readEnded(root), match.latest()), false)
        : new JobMatch.Pending();
  }

  /** Waits for the other ranks to end, and returns the ranks that have each finding, by its key. */
  Map<String, List<Integer>> awaitOthers(Duration timeout, BooleanSupplier cancelled)
      throws IOException {
    var _ = await(() -> haveAllEnded(RankFile.readEnded(root)), timeout, cancelled);
    var ranksByKey = new HashMap<String, List<Integer>>();
    for (Map.Entry<Integer, RankFile> ended : RankFile.readEnded(root).entrySet()) {
      for (String key : ended.getValue().findingKeys()) {
        ranksByKey.computeIfAbsent(key, _ -> new ArrayList<>()).add(ended.getKey());
      }
    }
    return ranksByKey;
  }

  /** Whether this rank is the first that asks to print a finding. If in doubt, it prints it. */
  boolean claimPrinting(String key) {
    try {
      Path folder = PrivateFiles.createFolders(FileRendezvous.folderOf(root));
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

  private boolean haveAllEnded(Map<Integer, RankFile> ended) throws IOException {
    return ended.size() >= (rankCount > 0 ? rankCount : FolderListing.rankFolders(root).size());
  }

  private JobMatch matchAndMerge(Round round, SuppressionSet suppressions) throws IOException {
    match.match(round, suppressions);
    return new JobMatch.Done(mergeUntilCurrent(), true);
  }

  /** Whoever renames last looks again afterwards, so the final merge lacks nothing. */
  private CheckResults mergeUntilCurrent() throws IOException {
    while (true) {
      SortedMap<Integer, RankFile> ended = RankFile.readEnded(root);
      Optional<Round> round = match.latest();
      CheckResults all = merged(ended, round);
      FindingsFile.write(root, all);
      ExitStatus exit = firstFailure(ended);
      directory.writeInfo(haveAllEnded(ended) || !exit.succeeded() ? exit : null);
      if (RankFile.readEnded(root).keySet().equals(ended.keySet())
          && match.latest().equals(round)) {
        return all;
      }
    }
  }

  private CheckResults merged(SortedMap<Integer, RankFile> ended, Optional<Round> round)
      throws IOException {
    var parts = new ArrayList<CheckResults>();
    for (int other : ended.keySet()) {
      parts.add(FindingsFile.readVerbatim(RunLayout.rankFolder(root, other)));
    }
    parts.add(new CheckResults(List.of(), List.of(), List.of(), firstFailure(ended).asFailures()));
    CheckResults all = CheckResults.combine(parts);
    return round.isPresent() ? match.addTo(all, round.get()) : all;
  }

  /** Returns whether the condition came to hold. */
  private static boolean await(Condition condition, Duration timeout, BooleanSupplier cancelled)
      throws IOException {
    long start = System.nanoTime();
    while (!condition.holds()) {
      if (cancelled.getAsBoolean() || System.nanoTime() - start >= timeout.toNanos()) {
        return false;
      }
      LockSupport.parkNanos(POLL_NANOS);
    }
    return true;
  }

  /** The status of the first rank to fail, by the machines' own clocks; or else success. */
  private static ExitStatus firstFailure(SortedMap<Integer, RankFile> ended) {
    return ended.entrySet().stream()
        .sorted(Comparator.comparingLong(each -> each.getValue().endedMillis()))
        .map(each -> each.getValue().toExitStatus(each.getKey()))
        .filter(exit -> !exit.succeeded())
        .findFirst()
        .orElse(ExitStatus.SUCCESS);
  }
}
