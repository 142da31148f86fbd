package dev.weir.base.rank;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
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
 * An all-gather through the run directory, which is the only thing that ranks are sure to share. In
 * each round a rank writes a file, and waits for every other rank's. It is not thread-safe.
 */
public final class FileRendezvous {
  /** Another rank has ended without contributing. */
  public static final class RankEndedException extends IOException {
    private static final long serialVersionUID = 1;

    RankEndedException(String message) {
      super(message);
    }
  }

  private static final Duration LONG_WAIT = Duration.ofSeconds(1);
  private static final long MIN_PAUSE_NANOS = 100_000;
  private static final long MAX_PAUSE_NANOS = 20_000_000;

  private final Path folder;
  private final int rank;
  private final int size;
  private final int turn;
  private long round;

  /**
   * Joins the rendezvous. If each rank runs several processes one after another, the n-th process
   * of one rank meets the n-th of the others.
   */
  public FileRendezvous(Path run, int rank, int size) throws IOException {
    folder = PrivateFiles.createFolders(folderOf(run));
    this.rank = rank;
    this.size = size;
    int process = 1;
    while (!create(folder.resolve("process" + process + "-" + rank))) {
      process++;
    }
    turn = process;
  }

  /** Which of its rank's processes this is, from 1. */
  public int turn() {
    return turn;
  }

  /** The folder that holds the rendezvous files of a run. */
  public static Path folderOf(Path run) {
    return run.resolve(RunLayout.RENDEZVOUS);
  }

  /** Records that a rank has ended, so that the others stop waiting for it. */
  public static void markEnded(Path run, int rank) throws IOException {
    var _ = create(PrivateFiles.createFolders(folderOf(run)).resolve("ended-" + rank));
  }

  /**
   * Contributes this rank's bytes, and returns every rank's in rank order. An interrupt ends the
   * wait, and stays set.
   *
   * @param onLongWait runs once, if the wait lasts for a second
   * @throws IOException if some rank has ended, or does not arrive in time
   */
  public List<byte[]> allGather(byte[] contribution, Duration timeout, Runnable onLongWait)
      throws IOException {
    round++;
    Path draft = folder.resolve(name(round, rank) + ".partial");
    try (OutputStream out = PrivateFiles.create(draft)) {
      out.write(contribution);
    }
    Files.move(draft, folder.resolve(name(round, rank)), StandardCopyOption.ATOMIC_MOVE);
    await(timeout, onLongWait);
    var all = new ArrayList<>(Collections.nCopies(size, contribution));
    for (int other = 0; other < size; other++) {
      if (other != rank) {
        all.set(other, Files.readAllBytes(folder.resolve(name(round, other))));
      }
    }
    // Every rank has reached this round, so each has read the files of the previous one.
    Files.deleteIfExists(folder.resolve(name(round - 1, rank)));
    return all;
  }

  private void await(Duration timeout, Runnable onLongWait) throws IOException {
    long start = System.nanoTime();
    Set<String> before = Set.of();
    boolean isLong = false;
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
      // A listing is not atomic, so an end mark counts only against a listing that began after it
      // was seen.
      Set<String> earlierListing = before;
      List<Integer> ended =
          absent.stream().filter(other -> earlierListing.contains("ended-" + other)).toList();
      Duration waited = Duration.ofNanos(System.nanoTime() - start);
      if (!ended.isEmpty()) {
        throw new RankEndedException(RankFormat.format(ended) + " ended without coming to it");
      }
      if (waited.compareTo(timeout) >= 0) {
        throw new IOException(
            RankFormat.format(absent)
                + " did not come to it within "
                + timeout.toMillis() / 1000.0
                + " s");
      }
      if (Thread.currentThread().isInterrupted()) {
        throw new IOException(
            "its thread was interrupted while it waited for " + RankFormat.format(absent));
      }
      if (!isLong && waited.compareTo(LONG_WAIT) >= 0) {
        isLong = true;
        onLongWait.run();
      }
      before = present;
      LockSupport.parkNanos(Math.clamp(waited.toNanos() / 8, MIN_PAUSE_NANOS, MAX_PAUSE_NANOS));
    }
  }

  /** Lists the folder. Unlike a lookup of one name, that makes an NFS client refresh its cache. */
  private Set<String> list() throws IOException {
    var names = new HashSet<String>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      entries.forEach(entry -> names.add(entry.getFileName().toString()));
    }
    return names;
  }

  private String name(long inRound, int ofRank) {
    return turn + "-" + inRound + "-" + ofRank;
  }

  private static boolean create(Path file) throws IOException {
    try {
      PrivateFiles.createEmpty(file);
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    }
  }
}
