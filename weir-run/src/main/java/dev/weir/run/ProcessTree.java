package dev.weir.run;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** A program and all that it started, orphans included. */
final class ProcessTree {
  private static final Duration GRACE = Duration.ofSeconds(2);
  private static final long POLL_NANOS = 20_000_000;

  private final ProcessHandle root;
  private final String mark;
  private final Set<ProcessHandle> members = new HashSet<>();

  /**
   * An orphan is no longer anyone's descendant, but on Linux its environment still shows the mark.
   */
  ProcessTree(ProcessHandle root, String markVariable, String markValue) {
    this.root = root;
    mark =
        new String(
            (markVariable + "=" + markValue + "\0").getBytes(StandardCharsets.UTF_8),
            StandardCharsets.ISO_8859_1);
  }

  /** Asks every process to stop, and after a short grace kills those that have not. */
  void stop() {
    search();
    members.forEach(ProcessHandle::destroy);
    long deadline = System.nanoTime() + GRACE.toNanos();
    while (members.stream().anyMatch(ProcessHandle::isAlive) && System.nanoTime() - deadline < 0) {
      LockSupport.parkNanos(POLL_NANOS);
    }
    // Until no more turn up, since one may have started another just before it was killed.
    do {
      members.forEach(ProcessHandle::destroyForcibly);
    } while (search());
  }

  /** The processes that it started and that are still running, once it has ended itself. */
  List<ProcessHandle> orphans() {
    return ProcessHandle.allProcesses().filter(this::isMarked).toList();
  }

  private boolean search() {
    int known = members.size();
    members.add(root);
    root.descendants().forEach(members::add);
    members.addAll(orphans());
    return members.size() > known;
  }

  private boolean isMarked(ProcessHandle process) {
    try {
      byte[] environment =
          Files.readAllBytes(Path.of("/proc", Long.toString(process.pid()), "environ"));
      return new String(environment, StandardCharsets.ISO_8859_1).contains(mark);
    } catch (IOException _) {
      // It has ended or is another user's, or this is not Linux.
      return false;
    }
  }
}
