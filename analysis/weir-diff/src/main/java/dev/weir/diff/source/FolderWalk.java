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
 * Bounds the walk through one side's folders. Links are followed, so a few folders that link to one
 * another can stand for millions.
 */
final class FolderWalk {
  private static final int MAX_DEPTH = 128;
  private static final int MAX_VISITS_OF_A_FOLDER = 1_000;
  private static final int MAX_REVISITED_ENTRIES = 100_000;

  /** What is done in a folder. */
  @FunctionalInterface
  interface Visit {
    void accept(List<Path> entries) throws IOException;
  }

  private final Path top;
  private final Set<Path> open = new HashSet<>();
  private final Map<Path, Integer> visits = new HashMap<>();
  private long revisitedEntries;

  FolderWalk(Path top) {
    this.top = top;
  }

  /** Whether a folder is one of those that the walk is within, reached again by a link. */
  boolean isWithin(Path folder) throws IOException {
    return open.contains(folder.toRealPath());
  }

  /** Visits all that is in a folder, hidden files too. */
  void enter(Path folder, Visit visit) throws IOException {
    if (open.size() > MAX_DEPTH) {
      throw exceeded("its folders are nested more than %,d deep", MAX_DEPTH);
    }
    Path real = folder.toRealPath();
    List<Path> entries = Listing.all(folder);
    int count = visits.merge(real, 1, Integer::sum);
    revisitedEntries += count > 1 ? entries.size() : 0;
    if (count > MAX_VISITS_OF_A_FOLDER) {
      throw exceeded("its links lead to one folder in more than %,d ways", MAX_VISITS_OF_A_FOLDER);
    }
    if (revisitedEntries > MAX_REVISITED_ENTRIES) {
      throw exceeded("its links repeat more than %,d files and folders", MAX_REVISITED_ENTRIES);
    }
    open.add(real);
    try {
      visit.accept(entries);
    } finally {
      open.remove(real);
    }
  }

  private MalformedFileException exceeded(String what, int limit) {
    return new MalformedFileException(
        top,
        String.format(Locale.ROOT, what, limit) + ", which is the limit; name a folder within it");
  }
}
