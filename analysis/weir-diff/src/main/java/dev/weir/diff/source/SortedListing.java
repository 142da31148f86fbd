package dev.weir.diff.source;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lists folders in natural order, in which {@code step2} comes before {@code step10}. */
final class SortedListing {
  /** A path whose name matched a pattern. */
  record NameMatch(Path path, Matcher name) {
    int number(int group) {
      return Integer.parseInt(name.group(group));
    }
  }

  private SortedListing() {}

  /** A folder's entries without the hidden ones. Empty if the path is not a folder. */
  static List<Path> visible(Path folder) throws IOException {
    return list(folder, name -> !isHidden(name));
  }

  /** A folder's entries, including the hidden ones. */
  static List<Path> all(Path folder) throws IOException {
    return list(folder, _ -> true);
  }

  static boolean isHidden(String name) {
    return name.startsWith(".");
  }

  static List<NameMatch> matching(Path folder, String pattern) throws IOException {
    Pattern compiled = Pattern.compile(pattern);
    var matches = new ArrayList<NameMatch>();
    for (Path entry : list(folder, name -> !isHidden(name) && compiled.matcher(name).matches())) {
      Matcher name = compiled.matcher(entry.getFileName().toString());
      if (name.matches()) {
        matches.add(new NameMatch(entry, name));
      }
    }
    return matches;
  }

  /** The last element of a path, after resolving a relative one such as {@code .}. */
  static String nameOf(Path path) {
    return String.valueOf(path.toAbsolutePath().normalize().getFileName());
  }

  /** The parent folder, even of a relative path. */
  static Path parentOf(Path path) {
    return path.resolve("..").normalize();
  }

  private static List<Path> list(Path folder, Predicate<String> wanted) throws IOException {
    var sorted = new TreeMap<String, Path>();
    if (Files.isDirectory(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
        for (Path entry : entries) {
          String name = entry.getFileName().toString();
          if (wanted.test(name)) {
            // Two names that are not valid text may decode alike, so a counter keeps them apart.
            sorted.put(naturalSortKey(name) + '\0' + sorted.size(), entry);
          }
        }
      } catch (DirectoryIteratorException failure) {
        throw failure.getCause();
      }
    }
    return List.copyOf(sorted.values());
  }

  /** Prefixes each number with its length, so that 2 sorts before 10. */
  private static String naturalSortKey(String name) {
    var key = new StringBuilder();
    for (int at = 0, end; at < name.length(); at = end) {
      end = at;
      while (end < name.length() && Character.isDigit(name.charAt(end))) {
        end++;
      }
      if (end > at) {
        key.append('0').append((char) ('a' + end - at));
      }
      end = Math.max(end, at + 1);
      key.append(name, at, end);
    }
    return key.toString();
  }
}
