package dev.weir.diff.source;

import dev.weir.diff.file.DistcpMetadata;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.RawBytes;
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
 * Finds the files of a side that no reader took. Readers claim what they read, and all the rest is
 * listed as unread, so a file cannot be left out by a pattern that did not match it.
 */
final class UnreadFiles {
  /** Where in a run something lies, and what the names of the files there start with. */
  private record Scope(@Nullable Integer step, @Nullable Integer rank, String prefix) {}

  private final TensorSet into;
  private final Set<Path> claimed = new HashSet<>();
  private final Map<Path, Scope> scopes = new HashMap<>();

  UnreadFiles(TensorSet into) {
    this.into = into;
  }

  /** Says that a file, or all of a folder, is accounted for. */
  void claim(Path path) {
    claimed.add(path);
  }

  void claimAll(Collection<Path> paths) {
    claimed.addAll(paths);
  }

  void claimAll(UnreadFiles other) {
    claimed.addAll(other.claimed);
  }

  boolean isClaimed(Path path) {
    return claimed.contains(path);
  }

  /**
   * Makes a folder's files belong to a step and a rank. They are then named from that folder, whose
   * own path may have a time or a process id in it.
   */
  void scope(Path folder, @Nullable Integer step, @Nullable Integer rank, String prefix) {
    scopes.put(folder, new Scope(step, rank, prefix));
  }

  /** Lists what has not been claimed in a run's folder, and below it. */
  void listRest(Path folder, FolderWalk walk) throws IOException {
    listIn(folder, new Scope(null, null, ""), "is no part of the run's dump", walk);
  }

  /** Lists a file, or all that is in a folder. */
  void list(Path path, String name, String why, FolderWalk walk) throws IOException {
    list(path, name, new Scope(null, null, ""), why, walk);
  }

  private void listIn(Path folder, Scope outer, String why, FolderWalk walk) throws IOException {
    Scope scope = scopes.getOrDefault(folder, outer);
    walk.enter(
        folder,
        entries -> {
          for (Path entry : entries) {
            if (!claimed.contains(entry)) {
              list(entry, scope.prefix + entry.getFileName(), scope, why, walk);
            }
          }
        });
  }

  private void list(Path path, String name, Scope scope, String why, FolderWalk walk)
      throws IOException {
    TensorEntry.Unreadable content;
    try {
      if (!Files.isDirectory(path)) {
        content = describe(path, why);
      } else if (LogsAndConfig.isToolFolder(path)) {
        content = new TensorEntry.Unreadable(path, LogsAndConfig.REASON, null, false);
      } else if (walk.isWithin(path)) {
        content =
            new TensorEntry.Unreadable(path, "is a link to a folder that holds it", null, false);
      } else {
        listIn(path, new Scope(scope.step, scope.rank, name + "/"), why, walk);
        return;
      }
    } catch (AccessDeniedException _) {
      content = unopened(path, "cannot be opened: permission denied");
    }
    into.addUnread(name, scope.step, scope.rank, content);
  }

  private static TensorEntry.Unreadable describe(Path file, String why) throws IOException {
    if (!Files.isRegularFile(file)) {
      return unopened(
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
      return new TensorEntry.Unreadable(file, why, DistcpMetadata.bytesOf(bytes), true);
    }
    boolean harmless = isMetaGraph(file) || LogsAndConfig.isOne(name, bytes);
    return new TensorEntry.Unreadable(
        file, harmless ? LogsAndConfig.REASON : why, RawBytes.of(bytes), !harmless);
  }

  private static TensorEntry.Unreadable unopened(Path path, String why) {
    return new TensorEntry.Unreadable(
        path, why, null, !LogsAndConfig.isNamedAsOne(path.toString()));
  }

  /** TensorFlow 1 saves the graph beside each checkpoint, and the variables in the checkpoint. */
  private static boolean isMetaGraph(Path file) {
    String name = file.toString();
    return name.endsWith(".meta") && Files.exists(Path.of(name.replaceFirst("meta$", "index")));
  }
}
