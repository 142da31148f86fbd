package dev.weir.run.rank;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds and stops some processes together with all that they started. An orphan is no longer
 * anyone's descendant, but on Linux its environment still has the variable with which the tree was
 * marked.
 */
final class ProcessTree {
  private static final Duration GRACE = Duration.ofSeconds(2);
  private static final long POLL_NANOS = 20_000_000;

  /** Each tree has a variable of its own, so that one within another is part of both. */
  private final String mark;

  private final Set<ProcessHandle> members = new HashSet<>();

  /** Takes a word that no other tree on the machine has. */
  ProcessTree(String unique) {
    mark = "WEIR_MARK_" + unique;
  }

  void mark(Map<String, String> environment) {
    environment.put(mark, "1");
  }

  /** Asks every process to stop, and after a short grace kills those that have not. */
  void stop(List<ProcessHandle> roots) {
    members.addAll(roots);
    search();
    members.forEach(ProcessHandle::destroy);
    awaitEnd();
    // Until no more turn up, since one may have started another just before it was killed.
    do {
      members.forEach(ProcessHandle::destroyForcibly);
    } while (search());
    awaitEnd();
  }

  /** The marked processes that are running. */
  List<ProcessHandle> orphans() {
    // Every run ends here. ProcessHandle.allProcesses would read a second file of each process.
    var folder = new File("/proc");
    String[] entries = folder.exists() ? folder.list() : new String[0];
    if (entries == null) {
      throw new UncheckedIOException(new IOException("/proc: cannot be listed"));
    }
    return Arrays.stream(entries)
        .filter(entry -> Character.isDigit(entry.charAt(0)) && isMarked(entry))
        .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream())
        .toList();
  }

  /** A zombie that nobody has reaped counts as alive, but has no command. */
  private void awaitEnd() {
    long deadline = System.nanoTime() + GRACE.toNanos();
    while (members.stream().anyMatch(each -> each.isAlive() && each.info().command().isPresent())
        && System.nanoTime() - deadline < 0) {
      LockSupport.parkNanos(POLL_NANOS);
    }
  }

  private boolean search() {
    int known = members.size();
    members.addAll(orphans());
    List<ProcessHandle> all = ProcessHandle.allProcesses().toList();
    for (boolean grew = true; grew; ) {
      grew =
          members.addAll(
              all.stream()
                  .filter(each -> each.parent().filter(members::contains).isPresent())
                  .toList());
    }
    return members.size() > known;
  }

  private boolean isMarked(String pid) {
    try (var environment = new FileInputStream("/proc/" + pid + "/environ")) {
      return new String(environment.readAllBytes(), StandardCharsets.ISO_8859_1)
          .contains(mark + "=");
    } catch (IOException _) {
      // It has ended or is another user's.
      return false;
    }
  }
}
