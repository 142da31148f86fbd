package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.base.file.TempDirectory;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The folder in which one run is kept; see {@code docs/reference/formats/run.md}. */
public final class RunDirectory {
  private final Path root;
  private final RunInfo info;

  private final @Nullable SharedRun shared;

  RunDirectory(Path root, RunInfo info, @Nullable SharedRun shared) {
    this.root = root;
    this.info = info;
    this.shared = shared;
  }

  /** Claims a folder, which is made if need be and refused if it holds another run. */
  public static RunDirectory create(Path root, RunInfo info) throws IOException {
    prepare(root);
    if (hasTracesOfARun(root)) {
      throw taken(root, "another run");
    }
    try {
      info.write(PrivateFiles.create(root.resolve(RunLayout.RUN_INFO)), null);
    } catch (FileAlreadyExistsException _) {
      throw taken(root, "another run");
    } catch (IOException failure) {
      Files.deleteIfExists(root.resolve(RunLayout.RUN_INFO));
      throw FailureMessages.at(root.resolve(RunLayout.RUN_INFO), failure);
    }
    return new RunDirectory(root, info, null);
  }

  static void prepare(Path root) throws IOException {
    if (Files.exists(root) && !Files.isDirectory(root)) {
      throw new IOException(root + ": is a file, so a run cannot be kept in it");
    }
    PrivateFiles.createFolders(root);
  }

  static boolean hasTracesOfARun(Path root) throws IOException {
    return Files.exists(root.resolve(RunLayout.FINDINGS))
        || Files.exists(root.resolve(DumpLayout.INFO))
        || !FolderListing.matching(root, RunLayout.RANK_FOLDER).isEmpty();
  }

  static IOException taken(Path root, String what) {
    return new IOException(
        root
            + ": holds "
            + what
            + ", which Weir never overwrites; remove it or choose another --out");
  }

  /** Makes a new folder under {@code parent}, named for the time at which the run started. */
  public static RunDirectory createUnder(Path parent, RunInfo info) throws IOException {
    return create(newFolderUnder(parent, info), info);
  }

  /** A folder for several runs, which is made if need be and refused if it holds anything. */
  public static Path requireEmptyFolder(Path root) throws IOException {
    prepare(root);
    if (!FolderListing.all(root).isEmpty()) {
      throw taken(root, "other files");
    }
    return root;
  }

  /** An empty folder under {@code parent}, named for the time at which a run started. */
  public static Path newFolderUnder(Path parent, RunInfo info) throws IOException {
    Files.createDirectories(parent);
    String time = info.started().truncatedTo(ChronoUnit.SECONDS).toString().replace(':', '-');
    for (int attempt = 1; ; attempt++) {
      try {
        return PrivateFiles.createFolder(
            parent.resolve(attempt == 1 ? time : time + "-" + attempt));
      } catch (FileAlreadyExistsException _) {
        // Another run started in the same second.
      }
    }
  }

  /**
   * What a stored run says of itself, or nothing for a plain folder. A newer version is refused.
   */
  public static Optional<RunInfo> readInfo(Path root) throws IOException {
    Path file = root.resolve(RunLayout.RUN_INFO);
    return Files.exists(file) ? Optional.of(RunInfo.read(file)) : Optional.empty();
  }

  /** Its path. */
  public Path root() {
    return root;
  }

  /** Stores the findings and how the program ended. A reader sees each file whole or not at all. */
  public void finish(ExitStatus ending, AtomicFile.ContentWriter findings) throws IOException {
    try {
      AtomicFile.replace(root.resolve(RunLayout.FINDINGS), findings);
    } finally {
      AtomicFile.replace(root.resolve(RunLayout.RUN_INFO), out -> info.write(out, ending));
    }
    new TempDirectory(FileRendezvous.folderOf(root)).close();
  }

  /**
   * Gives up the claim of a run that never started, so that the same command can be tried again.
   */
  public void abandon() throws IOException {
    if (shared != null) {
      shared.abandon();
    } else {
      for (Path folder : FolderListing.matching(root, RunLayout.RANK_FOLDER)) {
        new TempDirectory(folder).close();
      }
    }
    if (FolderListing.matching(root, RunLayout.RANK_FOLDER).isEmpty()) {
      Files.deleteIfExists(root.resolve(RunLayout.RUN_INFO));
    }
    if (shared == null && FolderListing.all(root).isEmpty()) {
      Files.delete(root);
    }
  }

  /** Whether a rank's folder is this Weir's to fill. */
  public boolean ownsRank(int rank) {
    return shared == null || shared.rank() == rank;
  }
}
