package dev.weir.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.TempDirectory;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.FailureMessages;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The folder in which one run is kept; see {@code docs/reference/formats/run.md}. */
public final class RunDirectory {
  /** Writes a file's bytes. */
  @FunctionalInterface
  public interface Contents {
    /** The caller closes the stream. */
    void writeTo(OutputStream out) throws IOException;
  }

  /** A stored trace, and the rank whose folder holds it. */
  public record StoredTrace(Path file, @Nullable Integer rank) {}

  static final String INFO = "run.json";
  static final String FINDINGS = "findings.json";
  private static final String TRACE = "(?s).*\\.jsonl(?:\\.gz)?";
  private static final String RANK_FOLDER = "rank[0-9]{1,9}";

  /** Shorter names first puts {@code rank2} before {@code rank10}. */
  private static final Comparator<Path> NATURALLY =
      Comparator.<Path>comparingInt(path -> path.toString().length())
          .thenComparing(Comparator.naturalOrder());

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
      info.write(PrivateFiles.create(root.resolve(INFO)), null);
    } catch (FileAlreadyExistsException _) {
      throw taken(root, "another run");
    } catch (IOException failure) {
      Files.deleteIfExists(root.resolve(INFO));
      throw FailureMessages.at(root.resolve(INFO), failure);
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
    return Files.exists(root.resolve(FINDINGS))
        || Files.exists(root.resolve(DumpLayout.INFO))
        || !list(root, RANK_FOLDER).isEmpty();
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
  public static Path emptyFolder(Path root) throws IOException {
    prepare(root);
    if (!list(root, "(?s).*").isEmpty()) {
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
    Path file = root.resolve(INFO);
    return Files.exists(file) ? Optional.of(RunInfo.read(file)) : Optional.empty();
  }

  /** The traces in a folder and in its ranks' folders. */
  public static List<StoredTrace> traces(Path root) throws IOException {
    var traces = new ArrayList<StoredTrace>();
    list(root, TRACE).forEach(file -> traces.add(new StoredTrace(file, null)));
    for (Path folder : rankFolders(root)) {
      int rank = Integer.parseInt(folder.getFileName().toString().substring("rank".length()));
      list(folder, TRACE).forEach(file -> traces.add(new StoredTrace(file, rank)));
    }
    return traces;
  }

  /**
   * The folders in a folder, and in its ranks' folders, that {@link #traces} does not look into,
   * less a dump's, whose index is no trace.
   */
  public static List<Path> otherFolders(Path root) throws IOException {
    var entries = new ArrayList<>(list(root, "(?s)(?!" + RANK_FOLDER + "$).*"));
    for (Path rank : rankFolders(root)) {
      entries.addAll(list(rank, "(?s).*"));
    }
    return entries.stream()
        .filter(Files::isDirectory)
        .filter(
            folder ->
                !(folder.getFileName().toString().matches("step[0-9]+")
                    && Files.exists(folder.resolve(DumpLayout.INDEX))))
        .toList();
  }

  /** The files beside those of {@link #traces} that are named like traces, and are not taken. */
  public static List<Path> nearlyTraces(Path root) throws IOException {
    String name = "(?s)(?!" + TRACE + "$)(?i).*\\.(jsonl|ndjson)(\\..*)?";
    var files = new ArrayList<>(list(root, name));
    for (Path rank : rankFolders(root)) {
      files.addAll(list(rank, name));
    }
    return files.stream().filter(Files::isRegularFile).toList();
  }

  private static List<Path> rankFolders(Path root) throws IOException {
    return list(root, RANK_FOLDER).stream().filter(Files::isDirectory).toList();
  }

  /** Its path. */
  public Path root() {
    return root;
  }

  /** Stores the findings and how the program ended. A reader sees each file whole or not at all. */
  public void finish(ExitStatus ending, Contents findings) throws IOException {
    try {
      replace(root.resolve(FINDINGS), findings);
    } finally {
      replace(root.resolve(INFO), out -> info.write(out, ending));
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
      for (Path folder : list(root, RANK_FOLDER)) {
        new TempDirectory(folder).close();
      }
    }
    if (list(root, RANK_FOLDER).isEmpty()) {
      Files.deleteIfExists(root.resolve(INFO));
    }
    if (shared == null && list(root, "(?s).*").isEmpty()) {
      Files.delete(root);
    }
  }

  /** Whether a rank's folder is this Weir's to fill. */
  boolean isOwn(int rank) {
    return shared == null || shared.rank() == rank;
  }

  /**
   * Makes the file for the trace of a rank's process. Processes of one rank may reach Weir by
   * several sockets, so it takes the next number that is free.
   */
  Path createTraceFile(int rank, int process) throws IOException {
    return createTraceFile(root, rank, process);
  }

  /** The same in any run. */
  static Path createTraceFile(Path root, int rank, int process) throws IOException {
    Path folder = PrivateFiles.createFolders(root.resolve("rank" + rank));
    for (int number = process; ; number++) {
      try {
        return PrivateFiles.touch(folder.resolve("process-" + number + ".jsonl"));
      } catch (FileAlreadyExistsException _) {
        // Another process has that number.
      }
    }
  }

  /** Whether a trace's file is one that Weir made, of what a process sent. */
  static boolean isSentTrace(Path file) {
    return file.getFileName().toString().matches("process-[0-9]+\\.jsonl");
  }

  /** Writes a file so that a reader sees the old one or all of the new. */
  public static void replace(Path file, Contents contents, FileAttribute<?>... mode)
      throws IOException {
    Path partial =
        Files.createTempFile(file.toAbsolutePath().resolveSibling(""), ".", ".partial", mode);
    try {
      try (var out = new BufferedOutputStream(Files.newOutputStream(partial))) {
        contents.writeTo(out);
      }
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException failure) {
      throw FailureMessages.at(file, failure);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static List<Path> list(Path folder, String namePattern) throws IOException {
    var paths = new ArrayList<Path>();
    try (DirectoryStream<Path> entries =
        Files.newDirectoryStream(
            folder, path -> path.getFileName().toString().matches(namePattern))) {
      entries.forEach(paths::add);
    }
    paths.sort(NATURALLY);
    return paths;
  }
}
