package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Lists a folder's entries in the order in which reports show them. */
final class FolderListing {
  /** Puts {@code rank2} before {@code rank10}. */
  private static final Comparator<Path> SHORTEST_FIRST =
      Comparator.<Path>comparingInt(path -> path.toString().length())
          .thenComparing(Comparator.naturalOrder());

  private FolderListing() {}

  static List<Path> all(Path folder) throws IOException {
    return matching(folder, "(?s).*");
  }

  static List<Path> rankFolders(Path root) throws IOException {
    return matching(root, RunLayout.RANK_FOLDER).stream().filter(Files::isDirectory).toList();
  }

  static List<Path> matching(Path folder, String namePattern) throws IOException {
    var paths = new ArrayList<Path>();
    try (DirectoryStream<Path> entries =
        Files.newDirectoryStream(
            folder, path -> path.getFileName().toString().matches(namePattern))) {
      entries.forEach(paths::add);
    }
    paths.sort(SHORTEST_FIRST);
    return paths;
  }
}
