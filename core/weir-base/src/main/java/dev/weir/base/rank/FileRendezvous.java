package dev.weir.base.rank;

import dev.weir.base.file.PrivateFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Lets ranks swap bytes through the run directory, which is all that they are sure to share. In
 * each round a rank leaves a file, and waits for every other rank's. For one thread at a time.
 */
public final class FileRendezvous {
  private static final String FOLDER = ".exchange";
  private static final long LEAST_PAUSE_NANOS = 100_000;
  private static final long MOST_PAUSE_NANOS = 20_000_000;

  private final Path folder;
  private final int rank;
  private final int size;
  private final String prefix;
  private long round;

  /** The processes that a rank runs one after another each meet their own like on the others. */
  public FileRendezvous(Path run, int rank, int size) throws IOException {
    folder = PrivateFiles.createFolders(folderOf(run));
    this.rank = rank;
    this.size = size;
    int process = 1;
    while (!create(folder.resolve("process" + process + "-" + rank))) {
      process++;
    }
    prefix = process + "-";
  }

  /** Where its files are. */
  public static Path folderOf(Path run) {
    return run.resolve(FOLDER);
  }

  /** Tells those who wait for a rank that it will never come. */
  public static void markEnded(Path run, int rank) throws IOException {
    var _ = create(PrivateFiles.createFolders(folderOf(run)).resolve("ended-" + rank));
  }

  /**
   * Every rank's bytes, in order. An interrupt ends the wait, and stays set.
   *
   * @throws IOException if some rank does not come
   */
  public List<byte[]> swap(byte[] mine, Duration patience) throws IOException {
    round++;
    Path draft = folder.resolve(name(round, rank) + ".partial");
    try (OutputStream out = PrivateFiles.create(draft)) {
      out.write(mine);
    }
    Files.move(draft, folder.resolve(name(round, rank)), StandardCopyOption.ATOMIC_MOVE);
    await(patience);
    var all = new ArrayList<>(Collections.nCopies(size, mine));
    for (int other = 0; other < size; other++) {
      if (other != rank) {
        all.set(other, Files.readAllBytes(folder.resolve(name(round, other))));
      }
    }
    // Whoever has come to this round has read the one before.
    Files.deleteIfExists(folder.resolve(name(round - 1, rank)));
    return all;
  }

  private void await(Duration patience) throws IOException {
    long start = System.nanoTime();
    Set<String> before = Set.of();
    while (true) {
      Set<String> present = list();
      List<Integer> absent =
          IntStream.range(0, size)
              .filter(other -> !present.contains(name(round, other)))
              .boxed()
              .toList();
      if (absent.isEmpty()) {
        return;
      }
      // A listing is no snapshot, so a mark counts only against a listing that began after it.
      Set<String> marks = before;
      List<Integer> ended =
          absent.stream().filter(other -> marks.contains("ended-" + other)).toList();
      Duration waited = Duration.ofNanos(System.nanoTime() - start);
      if (!ended.isEmpty()) {
        throw new IOException(RankFormat.format(ended) + " ended without coming to it");
      }
      if (waited.compareTo(patience) >= 0) {
        throw new IOException(
            RankFormat.format(absent)
                + " did not come to it within "
                + patience.toMillis() / 1000.0
                + " s");
      }
      if (Thread.currentThread().isInterrupted()) {
        throw new IOException(
            "its thread was interrupted while it waited for " + RankFormat.format(absent));
      }
      before = present;
      LockSupport.parkNanos(Math.clamp(waited.toNanos() / 8, LEAST_PAUSE_NANOS, MOST_PAUSE_NANOS));
    }
  }

  /** Listing, unlike asking for one name, makes an NFS client look again. */
  private Set<String> list() throws IOException {
    var names = new HashSet<String>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      entries.forEach(entry -> names.add(entry.getFileName().toString()));
    }
    return names;
  }

  private String name(long inRound, int ofRank) {
    return prefix + inRound + "-" + ofRank;
  }

  private static boolean create(Path file) throws IOException {
    try {
      PrivateFiles.touch(file);
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    }
  }
}
