package dev.weir.run.shake;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's standard output, as the runs in program order had it. Only what they all agree on is
 * asked of another run.
 *
 * <p>While they have equally many lines, a line is compared with those in its place. Otherwise that
 * holds for the lines of like shape at either end, and between these a line that every run has must
 * only be somewhere.
 */
final class Transcript {
  /** Output past this is compared as one line, by its checksum. */
  static final int MAX_BYTES = 16 << 20;

  private static final int MAX_LINES = 1 << 18;

  private final int rank;
  private final List<List<String>> runs = new ArrayList<>();

  /** The lines, counted from 1, that were not wholly compared. */
  private final NavigableSet<Integer> setAside = new TreeSet<>();

  Transcript(int rank) {
    this.rank = rank;
  }

  /**
   * A byte that is no UTF-8 is spelled out, so that two such stay apart. A last line is what
   * follows the last line feed.
   */
  static List<String> read(Path file) throws IOException {
    var lines = new ArrayList<String>();
    try (InputStream in =
        Files.exists(file) ? Files.newInputStream(file) : InputStream.nullInputStream()) {
      byte[] head = in.readNBytes(MAX_BYTES);
      int start = 0;
      for (int at = 0; at < head.length && lines.size() < MAX_LINES; at++) {
        if (head[at] == '\n') {
          lines.add(decode(head, start, at));
          start = at + 1;
        }
      }
      if (head.length == MAX_BYTES || lines.size() == MAX_LINES) {
        var sum = new CRC32();
        sum.update(head, start, head.length - start);
        var _ = new CheckedInputStream(in, sum).transferTo(OutputStream.nullOutputStream());
        lines.add("(all the rest, whose checksum is 0x" + Long.toHexString(sum.getValue()) + ")");
      } else if (start < head.length) {
        lines.add(decode(head, start, head.length));
      }
    }
    return lines;
  }

  void learn(List<String> lines) {
    runs.add(lines);
    if (runs.size() > 1) {
      var _ = firstChange(lines);
    }
  }

  boolean isEmpty() {
    return runs.getFirst().isEmpty();
  }

  NavigableSet<Integer> setAside() {
    return setAside;
  }

  /** Its first line that no run in program order could have printed. */
  Change.@Nullable Line firstChange(List<String> lines) {
    List<String> first = runs.getFirst();
    boolean even = runs.stream().allMatch(run -> run.size() == first.size());
    int shortest = runs.stream().mapToInt(List::size).min().orElseThrow();
    int head = even ? first.size() : alike(runs, shortest);
    int tail = alike(runs.stream().map(List::reversed).toList(), shortest - head);
    Set<String> printed = lines.stream().map(Words::untimed).collect(Collectors.toSet());
    Set<String> always = always();
    for (int i = 0; i < first.size(); i++) {
      int fromEnd = first.size() - i;
      int at = i < head ? i : lines.size() - fromEnd;
      String actual = at >= 0 && at < lines.size() ? lines.get(at) : null;
      boolean anywhere = i >= head && fromEnd > tail;
      boolean fits = anywhere || (actual != null && fits(actual, i, i < head ? 0 : fromEnd));
      String untimed = Words.untimed(first.get(i));
      if (!fits || (always.contains(untimed) && !printed.contains(untimed))) {
        return anywhere
            ? new Change.Line(rank, i + 1L, first.get(i), likeOf(first.get(i), lines))
            : new Change.Line(rank, Math.max(at, 0) + 1L, first.get(i), actual);
      }
      if (anywhere && !always.contains(untimed)) {
        setAside.add(i + 1);
      }
    }
    if (!even && head + tail == first.size()) {
      setAside.add(head + 1);
    }
    return even && lines.size() > head
        ? new Change.Line(rank, head + 1L, null, lines.get(head))
        : null;
  }

  /** Counts from the end, unless {@code fromEnd} is 0. */
  private boolean fits(String line, int index, int fromEnd) {
    List<String> known =
        runs.stream().map(run -> run.get(fromEnd == 0 ? index : run.size() - fromEnd)).toList();
    if (known.stream().allMatch(line::equals)) {
      return true;
    }
    List<String> untimed = known.stream().map(Words::untimed).distinct().toList();
    String own = Words.untimed(line);
    // A timing that grows by a digit takes a space from its column.
    boolean fits = (untimed.size() > 1 || !own.equals(line)) && Words.fit(own, untimed);
    if (fits) {
      setAside.add(index + 1);
    }
    return fits;
  }

  /** The lines with no timing that every run has, wherever it has them. */
  private Set<String> always() {
    var always = new HashSet<>(runs.getFirst());
    runs.forEach(run -> always.retainAll(new HashSet<>(run)));
    always.removeIf(line -> !Words.untimed(line).equals(line));
    return always;
  }

  private @Nullable String likeOf(String wanted, List<String> lines) {
    var known = new HashSet<>(runs.getFirst());
    List<String> shape = Words.shape(wanted);
    return lines.stream()
        .filter(line -> !known.contains(line) && Words.shape(line).equals(shape))
        .findFirst()
        .orElse(null);
  }

  /** How many lines at the start have one shape in every run. */
  private static int alike(List<List<String>> runs, int most) {
    int count = 0;
    for (; count < most; count++) {
      int at = count;
      if (runs.stream().map(run -> Words.shape(run.get(at))).distinct().count() > 1) {
        break;
      }
    }
    return count;
  }

  private static String decode(byte[] bytes, int from, int to) {
    String text = new String(bytes, from, to - from, StandardCharsets.UTF_8);
    if (text.indexOf('\uFFFD') < 0) {
      return text;
    }
    var spelled = new StringBuilder();
    for (int at = from; at < to; at++) {
      spelled.append(
          bytes[at] >= 0 ? String.valueOf((char) bytes[at]) : "\\x%02x".formatted(bytes[at]));
    }
    return spelled.toString();
  }
}
