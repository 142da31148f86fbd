package dev.weir.results.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.base.file.TempDirectory;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.RankStack;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The folder in which a run is being stored; see {@code docs/reference/formats/run.md}. Creating
 * its {@code run.json} claims it, so no run ever overwrites another.
 */
public final class RunDirectory {
  private final Path root;
  private final RunInfo info;

  /** The one rank that this process stores, if other processes store the rest. */
  private final @Nullable Integer ownRank;

  RunDirectory(Path root, RunInfo info, @Nullable Integer ownRank) {
    this.root = root;
    this.info = info;
    this.ownRank = ownRank;
  }

  /**
   * Claims a folder, and creates it if necessary.
   *
   * @throws IOException if it holds another run
   */
  public static RunDirectory create(Path root, RunInfo info) throws IOException {
    ensureFolder(root);
    if (holdsRunFiles(root)) {
      throw alreadyHolds(root, "another run");
    }
    Path file = root.resolve(RunLayout.RUN_INFO);
    try (OutputStream out = PrivateFiles.create(file)) {
      out.write(info.toJson(null));
    } catch (FileAlreadyExistsException _) {
      throw alreadyHolds(root, "another run");
    } catch (IOException failure) {
      Files.deleteIfExists(file);
      throw FailureMessages.at(file, failure);
    }
    return new RunDirectory(root, info, null);
  }

  /**
   * Returns a folder for several runs, and creates it if necessary.
   *
   * @throws IOException if it is not empty
   */
  public static Path requireEmptyFolder(Path root) throws IOException {
    ensureFolder(root);
    if (!FolderListing.all(root).isEmpty()) {
      throw alreadyHolds(root, "other files");
    }
    return root;
  }

  /** Creates an empty folder under {@code parent}, named for the time at which a run started. */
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

  /** The folder's path. */
  public Path root() {
    return root;
  }

  /** Whether other Weirs store the job's other ranks in it. */
  public boolean isShared() {
    return ownRank != null;
  }

  /** Whether this process, and no other Weir, is responsible for a rank's folder. */
  public boolean ownsRank(int rank) {
    return ownRank == null || ownRank == rank;
  }

  /** Stores the findings and how the program ended. A reader sees each file whole or not at all. */
  public void finish(ExitStatus exit, CheckResults results) throws IOException {
    try {
      FindingsFile.write(root, results);
    } finally {
      writeInfo(exit);
    }
    new TempDirectory(FileRendezvous.folderOf(root)).close();
  }

  /**
   * Stores at once where this Weir's rank was, if others store the rest. A launcher that cancels a
   * job may kill this Weir a second later, before it has stored anything else.
   */
  public void storeStacksEarly(List<RankStack> stacks) throws IOException {
    if (ownRank != null && !stacks.isEmpty()) {
      FindingsFile.write(
          RunLayout.rankFolder(root, ownRank),
          new CheckResults(List.of(), List.of(), List.of(), List.of(), null, List.of(), stacks));
    }
  }

  /** Releases the claim of a run that never started, so that its command can be tried again. */
  public void abandon() throws IOException {
    if (ownRank != null) {
      Files.delete(RankFile.pathOf(root, ownRank));
      Files.delete(RunLayout.rankFolder(root, ownRank));
    } else {
      for (Path folder : FolderListing.matching(root, RunLayout.RANK_FOLDER)) {
        new TempDirectory(folder).close();
      }
    }
    if (FolderListing.matching(root, RunLayout.RANK_FOLDER).isEmpty()) {
      Files.deleteIfExists(root.resolve(RunLayout.RUN_INFO));
    }
    if (ownRank == null && FolderListing.all(root).isEmpty()) {
      Files.delete(root);
    }
  }

  /** Replaces {@code run.json}. With no exit status, it says that the run is still running. */
  void writeInfo(@Nullable ExitStatus exit) throws IOException {
    AtomicFile.replace(root.resolve(RunLayout.RUN_INFO), out -> out.write(info.toJson(exit)));
  }

  static void ensureFolder(Path root) throws IOException {
    if (Files.exists(root) && !Files.isDirectory(root)) {
      throw new IOException(root + ": is a file, so a run cannot be kept in it");
    }
    PrivateFiles.createFolders(root);
  }

  /** Whether a folder has any file of a run other than {@code run.json}. */
  static boolean holdsRunFiles(Path root) throws IOException {
    return Files.exists(root.resolve(RunLayout.FINDINGS))
        || Files.exists(root.resolve(DumpLayout.INFO))
        || !FolderListing.matching(root, RunLayout.RANK_FOLDER).isEmpty();
  }

  static IOException alreadyHolds(Path root, String what) {
    return new IOException(
        "%s: holds %s, which Weir never overwrites; remove it or choose another --out"
            .formatted(root, what));
  }
}
