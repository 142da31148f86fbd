package dev.weir.diff.source;

import dev.weir.diff.file.MalformedFileException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Limits the traversal of one set's folders. Links are followed, so a few folders that link to one
 * another can expand to millions.
 */
final class FolderWalk {
  private static final int MAX_DEPTH = 128;
  private static final int MAX_VISITS_OF_A_FOLDER = 1_000;
  private static final int MAX_REVISITED_ENTRIES = 100_000;

  /** Receives a folder's entries. */
  @FunctionalInterface
  interface FolderVisitor {
    void accept(List<Path> entries) throws IOException;
  }

  private final Path top;
  private final Set<Path> ancestors = new HashSet<>();
  private final Map<Path, Integer> visits = new HashMap<>();
  private long revisitedEntries;

  FolderWalk(Path top) {
    this.top = top;
  }

  /** Whether a link has led back to a folder that is still being traversed. */
  boolean isAncestor(Path folder) throws IOException {
    return ancestors.contains(folder.toRealPath());
  }

  /** Passes a folder's entries, including hidden ones, to a visitor. */
  void enter(Path folder, FolderVisitor visit) throws IOException {
    if (ancestors.size() > MAX_DEPTH) {
      throw limitExceeded("its folders are nested more than %,d deep", MAX_DEPTH);
    }
    Path real = folder.toRealPath();
    List<Path> entries = SortedListing.all(folder);
    int count = visits.merge(real, 1, Integer::sum);
    revisitedEntries += count > 1 ? entries.size() : 0;
    if (count > MAX_VISITS_OF_A_FOLDER) {
      throw limitExceeded(
          "its links lead to one folder in more than %,d ways", MAX_VISITS_OF_A_FOLDER);
    }
    if (revisitedEntries > MAX_REVISITED_ENTRIES) {
      throw limitExceeded(
          "its links repeat more than %,d files and folders", MAX_REVISITED_ENTRIES);
    }
    ancestors.add(real);
    try {
      visit.accept(entries);
    } finally {
      ancestors.remove(real);
    }
  }

  private MalformedFileException limitExceeded(String what, int limit) {
    return new MalformedFileException(
        top,
        String.format(Locale.ROOT, what, limit) + ", which is the limit; name a folder within it");
  }
}
