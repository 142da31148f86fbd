package dev.weir.report;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds a file under a folder from only the end of its path, which is all that some frames have.
 * The folder is walked once, on the first request.
 */
final class SourceTree {
  private static final int MAX_FILES = 200_000;
  private static final Pattern SKIPPED =
      Pattern.compile("(?s)\\..*|target|build|node_modules|weir-out|site-packages");

  private final Path root;
  private @Nullable Map<String, List<Path>> files;

  SourceTree(Path root) {
    this.root = root;
  }

  /** The one file whose path ends so, if there is exactly one. */
  Optional<Path> find(String end) {
    if (files == null) {
      files = walk();
    }
    List<Path> found =
        files.getOrDefault(end.substring(end.lastIndexOf('/') + 1), List.of()).stream()
            .filter(file -> file.toString().endsWith("/" + end))
            .toList();
    return found.size() == 1 ? Optional.of(found.getFirst()) : Optional.empty();
  }

  private Map<String, List<Path>> walk() {
    var found = new HashMap<String, List<Path>>();
    var folders = new ArrayDeque<>(List.of(root));
    for (int seen = 0; !folders.isEmpty() && seen < MAX_FILES; ) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folders.remove())) {
        for (Path entry : entries) {
          seen++;
          String name = entry.getFileName().toString();
          if (!Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
            found.computeIfAbsent(name, _ -> new ArrayList<>()).add(entry);
          } else if (!SKIPPED.matcher(name).matches()) {
            folders.add(entry);
          }
        }
      } catch (IOException | DirectoryIteratorException _) {
        // An unreadable folder is skipped.
      }
    }
    return found;
  }
}
