package dev.weir.results.load;

import dev.weir.base.file.RunLayout;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Checks the traces that are not read as part of a run, and decides which of them are ranks of one
 * job, whose collectives are to be matched:
 *
 * <ul>
 *   <li>the traces in one folder and in its {@code rank<R>} folders, however they are named;
 *   <li>other files that are named together, and standard input.
 * </ul>
 */
final class LooseTraces {
  private final SuppressionSet suppressions;
  private final List<CollectiveCheck> jobs = new ArrayList<>();
  private final Map<Path, CollectiveCheck> jobsByFolder = new HashMap<>();
  private final Set<Path> files = new HashSet<>();
  private final Set<Path> namesInLatestJob = new HashSet<>();
  private CollectiveCheck latestJob;

  LooseTraces(SuppressionSet suppressions) {
    this.suppressions = suppressions;
    latestJob = newJob();
  }

  /** Checks a file that was found in a folder. */
  TraceCheck checkFound(Path file) {
    return check(file, jobsByFolder.computeIfAbsent(jobFolderOf(file), _ -> newJob()));
  }

  /**
   * Checks a file that the user named. A name that comes again from another folder, as in {@code
   * good/*.jsonl bad/*.jsonl}, starts another job.
   */
  TraceCheck checkNamed(Path file) {
    if (isRankFolder(folderOf(file))) {
      return checkFound(file);
    }
    Path folder = folderOf(file);
    if (!jobsByFolder.containsKey(folder) && namesInLatestJob.contains(file.getFileName())) {
      latestJob = newJob();
      namesInLatestJob.clear();
    }
    namesInLatestJob.add(file.getFileName());
    return check(file, jobsByFolder.computeIfAbsent(folder, _ -> latestJob));
  }

  /** Starts the check of a trace that is no file. */
  TraceCheck start(String name) {
    return latestJob.start(name, _ -> {});
  }

  /** Ends the matching, and adds its findings to the results of these traces. */
  CheckResults addMatchesTo(CheckResults results) {
    CheckResults all = results;
    for (CollectiveCheck job : jobs) {
      all = job.addTo(all);
    }
    return all;
  }

  /** A file that is given twice is not two processes that claim one rank. */
  private TraceCheck check(Path file, CollectiveCheck job) {
    return files.add(file.toAbsolutePath().normalize())
        ? job.check(file)
        : TraceCheck.of(file, suppressions);
  }

  private CollectiveCheck newJob() {
    jobs.add(new CollectiveCheck(suppressions));
    return jobs.getLast();
  }

  private static Path jobFolderOf(Path file) {
    Path folder = folderOf(file);
    return isRankFolder(folder) ? folderOf(folder) : folder;
  }

  private static Path folderOf(Path file) {
    Path absolute = file.toAbsolutePath().normalize();
    return Objects.requireNonNullElse(absolute.getParent(), absolute);
  }

  private static boolean isRankFolder(Path folder) {
    return String.valueOf(folder.getFileName()).matches(RunLayout.RANK_FOLDER);
  }
}
