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

/** Lists folders, in the order in which people number things. */
final class Listing {
  /** A path whose name matched a pattern. */
  record Match(Path path, Matcher name) {
    int number(int group) {
      return Integer.parseInt(name.group(group));
    }
  }

  private Listing() {}

  /** What is in a folder, but for hidden files; nothing if it is no folder. */
  static List<Path> of(Path folder) throws IOException {
    return list(folder, name -> !isHidden(name));
  }

  /** The same with the hidden files. */
  static List<Path> all(Path folder) throws IOException {
    return list(folder, _ -> true);
  }

  static boolean isHidden(String name) {
    return name.startsWith(".");
  }

  static List<Match> matching(Path folder, String pattern) throws IOException {
    Pattern compiled = Pattern.compile(pattern);
    var matches = new ArrayList<Match>();
    for (Path entry : list(folder, name -> !isHidden(name) && compiled.matcher(name).matches())) {
      Matcher name = compiled.matcher(entry.getFileName().toString());
      if (name.matches()) {
        matches.add(new Match(entry, name));
      }
    }
    return matches;
  }

  /** A path's last name; that of the folder that it is, for one such as {@code .}. */
  static String nameOf(Path path) {
    return String.valueOf(path.toAbsolutePath().normalize().getFileName());
  }

  /** The folder that holds something. */
  static Path above(Path path) {
    return path.resolve("..").normalize();
  }

  private static List<Path> list(Path folder, Predicate<String> wanted) throws IOException {
    var sorted = new TreeMap<String, Path>();
    if (Files.isDirectory(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
        for (Path entry : entries) {
          String name = entry.getFileName().toString();
          if (wanted.test(name)) {
            // Two names that are not text may read the same.
            sorted.put(sortKey(name) + '\0' + sorted.size(), entry);
          }
        }
      } catch (DirectoryIteratorException failure) {
        throw failure.getCause();
      }
    }
    return List.copyOf(sorted.values());
  }

  /** Each number is led by its length, so that 2 comes before 10. */
  private static String sortKey(String name) {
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
