package dev.weir.diff.source;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.format.torch.DistcpMetadata;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which files have been read, and lists all others as unread. Readers claim what they read,
 * so a file cannot be lost just because no reader's pattern matched it.
 */
final class FileClaims {
  /** The step and rank of a folder in a run, and the prefix for the names of its files. */
  private record FileScope(@Nullable Integer step, @Nullable Integer rank, String prefix) {}

  private final TensorSet.Builder into;
  private final Set<Path> claimed = new HashSet<>();
  private final Map<Path, FileScope> scopes = new HashMap<>();

  FileClaims(TensorSet.Builder into) {
    this.into = into;
  }

  /** Marks a file, or a whole folder, as accounted for. */
  void claim(Path path) {
    claimed.add(path);
  }

  void claimAll(Collection<Path> paths) {
    claimed.addAll(paths);
  }

  void claimAll(FileClaims other) {
    claimed.addAll(other.claimed);
  }

  boolean isClaimed(Path path) {
    return claimed.contains(path);
  }

  /**
   * Assigns a folder's files to a step and a rank. They are then named relative to that folder,
   * whose own path may contain a time or a process id.
   */
  void assignScope(Path folder, @Nullable Integer step, @Nullable Integer rank, String prefix) {
    scopes.put(folder, new FileScope(step, rank, prefix));
  }

  /** Lists every unclaimed file under a run's folder as unread. */
  void listUnclaimed(Path folder, FolderWalk walk) throws IOException {
    listIn(folder, new FileScope(null, null, ""), "is not part of the run's dump", walk);
  }

  /** Lists a file, or everything in a folder, as unread. */
  void list(Path path, String name, String reason, FolderWalk walk) throws IOException {
    list(path, name, new FileScope(null, null, ""), reason, walk);
  }

  private void listIn(Path folder, FileScope outer, String reason, FolderWalk walk)
      throws IOException {
    FileScope scope = scopes.getOrDefault(folder, outer);
    walk.enter(
        folder,
        entries -> {
          for (Path entry : entries) {
            if (!claimed.contains(entry)) {
              list(entry, scope.prefix + entry.getFileName(), scope, reason, walk);
            }
          }
        });
  }

  private void list(Path path, String name, FileScope scope, String reason, FolderWalk walk)
      throws IOException {
    TensorEntry.Unreadable content;
    try {
      if (!Files.isDirectory(path)) {
        content = describe(path, reason);
      } else if (LogsAndConfig.isToolFolder(path)) {
        content = new TensorEntry.Unreadable(path, LogsAndConfig.REASON, null, false);
      } else if (walk.isAncestor(path)) {
        content =
            new TensorEntry.Unreadable(path, "is a link to a folder that holds it", null, false);
      } else {
        listIn(path, new FileScope(scope.step, scope.rank, name + "/"), reason, walk);
        return;
      }
    } catch (AccessDeniedException _) {
      content = unopenable(path, "cannot be opened: permission denied");
    }
    into.addUnread(name, scope.step, scope.rank, content);
  }

  private static TensorEntry.Unreadable describe(Path file, String reason) throws IOException {
    if (!Files.isRegularFile(file)) {
      return unopenable(
          file,
          Files.exists(file)
              ? "is a pipe, a socket or a device"
              : Files.isSymbolicLink(file)
                  ? "is a link that leads to no file"
                  : "cannot be opened");
    }
    String name = file.getFileName().toString();
    FileStorage bytes = FileStorage.of(file);
    if (name.equals(DistcpMetadata.NAME)) {
      return new TensorEntry.Unreadable(file, reason, DistcpMetadata.bytesOf(bytes), true);
    }
    boolean harmless = isMetaGraph(file) || LogsAndConfig.matches(name, bytes);
    return new TensorEntry.Unreadable(
        file, harmless ? LogsAndConfig.REASON : reason, RawBytes.of(bytes), !harmless);
  }

  private static TensorEntry.Unreadable unopenable(Path path, String reason) {
    return new TensorEntry.Unreadable(
        path, reason, null, !LogsAndConfig.matchesByName(path.toString()));
  }

  /** TensorFlow 1 saves the graph beside each checkpoint, and the variables in the checkpoint. */
  private static boolean isMetaGraph(Path file) {
    String name = file.toString();
    return name.endsWith(".meta") && Files.exists(Path.of(name.replaceFirst("meta$", "index")));
  }
}
