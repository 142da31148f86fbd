package dev.weir.diff.source;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Lists folders, in the order in which people number things. */
final class Listing {
  /** A path whose name matched a pattern. */
  record Match(Path path, Matcher name) {
    int number(int group) {
      return Integer.parseInt(name.group(group));
    }
  }

  private static final Pattern DIGITS = Pattern.compile("[0-9]+");

  private Listing() {}

  /** What is in a folder, but for hidden files; nothing if it is no folder. */
  static List<Path> of(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries
          .filter(entry -> !nameOf(entry).startsWith("."))
          .sorted(Comparator.comparing(Listing::sortKey).thenComparing(Comparator.naturalOrder()))
          .toList();
    }
  }

  static List<Match> matching(Path folder, String pattern) throws IOException {
    Pattern compiled = Pattern.compile(pattern);
    var matches = new ArrayList<Match>();
    for (Path entry : of(folder)) {
      Matcher name = compiled.matcher(nameOf(entry));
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

  /** Each number is led by its length, so that 2 comes before 10. */
  private static String sortKey(Path entry) {
    return DIGITS
        .matcher(entry.getFileName().toString())
        .replaceAll(digits -> "0" + (char) ('a' + digits.group().length()) + "$0");
  }
}
