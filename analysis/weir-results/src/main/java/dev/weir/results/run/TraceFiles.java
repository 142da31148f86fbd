package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.dump.format.DumpLayout;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Names and finds the trace files in a run directory, or in any folder that is laid out like one.
 */
public final class TraceFiles {
  /**
   * A stored trace.
   *
   * @param rank the rank whose folder holds it, or null if it lies at the top
   */
  public record StoredTrace(Path file, @Nullable Integer rank) {}

  private static final String TRACE_NAME = "(?s).*\\.jsonl(?:\\.gz)?";

  private TraceFiles() {}

  /**
   * Creates the empty file for the trace of a rank's process. Processes of one rank may reach Weir
   * through several sockets, so it takes the first free number from {@code process} up.
   */
  public static Path create(Path run, int rank, int process) throws IOException {
    Path folder = PrivateFiles.createFolders(RunLayout.rankFolder(run, rank));
    for (int number = process; ; number++) {
      try {
        return PrivateFiles.createEmpty(folder.resolve("process-" + number + ".jsonl"));
      } catch (FileAlreadyExistsException _) {
        // Another process has that number.
      }
    }
  }

  /** Whether a file is named as {@link #create} names them, and so was checked as it arrived. */
  public static boolean wasReceivedLive(Path file) {
    return file.getFileName().toString().matches("process-[0-9]+\\.jsonl");
  }

  /** Whether a path ends in {@code .jsonl} or {@code .jsonl.gz}. */
  public static boolean hasTraceName(Path path) {
    return path.toString().matches(TRACE_NAME);
  }

  /** The traces in a folder and in its ranks' folders. */
  public static List<StoredTrace> in(Path root) throws IOException {
    var traces = new ArrayList<StoredTrace>();
    FolderListing.matching(root, TRACE_NAME)
        .forEach(file -> traces.add(new StoredTrace(file, null)));
    for (Path folder : FolderListing.rankFolders(root)) {
      int rank = RunLayout.rankOf(folder).orElseThrow();
      FolderListing.matching(folder, TRACE_NAME)
          .forEach(file -> traces.add(new StoredTrace(file, rank)));
    }
    return traces;
  }

  /**
   * The subfolders of a folder and of its ranks' folders that {@link #in} does not search. A dump's
   * step folders are left out, since their index is not a trace.
   */
  public static List<Path> unsearchedFolders(Path root) throws IOException {
    var entries =
        new ArrayList<>(FolderListing.matching(root, "(?s)(?!" + RunLayout.RANK_FOLDER + "$).*"));
    for (Path rank : FolderListing.rankFolders(root)) {
      entries.addAll(FolderListing.all(rank));
    }
    return entries.stream().filter(Files::isDirectory).filter(each -> !isDumpStep(each)).toList();
  }

  /** The files in a folder and in its ranks' folders, whatever their names. */
  public static List<Path> allFiles(Path root) throws IOException {
    var entries = new ArrayList<>(FolderListing.all(root));
    for (Path rank : FolderListing.rankFolders(root)) {
      entries.addAll(FolderListing.all(rank));
    }
    return entries.stream().filter(Files::isRegularFile).toList();
  }

  /** The files that look like traces but that {@link #in} skips, such as {@code a.jsonl.zst}. */
  public static List<Path> misnamed(Path root) throws IOException {
    String name = "(?s)(?!" + TRACE_NAME + "$)(?i).*\\.(jsonl|ndjson)(\\..*)?";
    var files = new ArrayList<>(FolderListing.matching(root, name));
    for (Path rank : FolderListing.rankFolders(root)) {
      files.addAll(FolderListing.matching(rank, name));
    }
    return files.stream().filter(Files::isRegularFile).toList();
  }

  private static boolean isDumpStep(Path folder) {
    return folder.getFileName().toString().matches("step[0-9]+")
        && Files.exists(folder.resolve(DumpLayout.INDEX));
  }
}
