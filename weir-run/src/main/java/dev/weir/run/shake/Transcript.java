package dev.weir.run.shake;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's standard output, as the runs in program order had it. Only what they all agree on is
 * asked of another run.
 *
 * <p>While they have equally many lines, a line is compared with those in its place. Where lines
 * move, or come and go, it is compared with those of its shape, if every run has equally many of
 * that. And a line that every run has must be somewhere.
 */
final class Transcript {
  /** Output past this is compared as one line, by its checksum. */
  static final int MAX_BYTES = 16 << 20;

  private static final int MAX_LINES = 1 << 18;

  private final int rank;
  private final Ignored ignored;
  private final List<List<String>> runs = new ArrayList<>();

  /** The lines, counted from 1, that were not wholly compared. */
  private final NavigableSet<Integer> setAside = new TreeSet<>();

  private @Nullable String example;

  Transcript(int rank, Ignored ignored) {
    this.ignored = ignored;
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

  /** One of those lines, as two runs had it. */
  Optional<String> example() {
    return Optional.ofNullable(example);
  }

  NavigableSet<Integer> setAside() {
    return setAside;
  }

  /** Its first line that no run in program order could have printed. */
  Change.@Nullable Line firstChange(List<String> lines) {
    int length = runs.getFirst().size();
    boolean even = runs.stream().allMatch(run -> run.size() == length);
    Change.Line byPlace = even ? byPlace(lines) : null;
    if (even && lines.size() == length && (byPlace != null || lines.equals(runs.getFirst()))) {
      return byPlace;
    }
    Change.Line byShape = byShape(lines, even);
    return byShape != null && (byPlace == null || byShape.actual() != null) ? byShape : byPlace;
  }

  private Change.@Nullable Line byPlace(List<String> lines) {
    List<String> first = runs.getFirst();
    for (int i = 0; i < Math.max(first.size(), lines.size()); i++) {
      int at = i;
      if (i >= Math.min(first.size(), lines.size())
          || !fits(lines.get(i), runs.stream().map(run -> run.get(at)).toList(), i)) {
        return new Change.Line(
            rank,
            i + 1L,
            i < first.size() ? first.get(i) : null,
            i < lines.size() ? lines.get(i) : null);
      }
    }
    return null;
  }

  private Change.@Nullable Line byShape(List<String> lines, boolean even) {
    List<Map<String, List<Integer>>> known = runs.stream().map(this::placesByShape).toList();
    Map<String, List<Integer>> own = placesByShape(lines);
    var gone = new HashSet<>(runs.getFirst());
    runs.forEach(run -> gone.retainAll(new HashSet<>(run)));
    gone.removeIf(line -> !ignored.strike(line).equals(line));
    gone.removeAll(new HashSet<>(lines));
    var seen = new HashMap<String, Integer>();
    for (int i = 0; i < runs.getFirst().size(); i++) {
      String line = runs.getFirst().get(i);
      String shape = Words.shape(ignored.strike(line));
      int nth = seen.merge(shape, 1, Integer::sum) - 1;
      List<Integer> places = own.getOrDefault(shape, List.of());
      String actual = nth < places.size() ? lines.get(places.get(nth)) : null;
      boolean steady =
          known.stream().map(run -> run.getOrDefault(shape, List.of()).size()).distinct().count()
              == 1;
      if (gone.contains(line)
          || (steady && (actual == null || !fits(actual, nthOf(shape, nth, known), i)))) {
        return new Change.Line(rank, (actual == null ? i : places.get(nth)) + 1L, line, actual);
      }
      if (!steady && !even) {
        setAside.add(i + 1);
      }
    }
    if (!even && setAside.isEmpty()) {
      setAside.add(runs.getFirst().size() + 1);
    }
    return null;
  }

  private List<String> nthOf(String shape, int nth, List<Map<String, List<Integer>>> known) {
    return IntStream.range(0, runs.size())
        .mapToObj(run -> runs.get(run).get(known.get(run).getOrDefault(shape, List.of()).get(nth)))
        .toList();
  }

  private boolean fits(String line, List<String> known, int index) {
    if (known.stream().allMatch(line::equals)) {
      return true;
    }
    List<String> struck = known.stream().map(ignored::strike).distinct().toList();
    String own = ignored.strike(line);
    // A timing that grows by a digit takes a space from its column.
    boolean fits = (struck.size() > 1 || !own.equals(line)) && Words.fit(own, struck);
    if (fits) {
      setAside.add(index + 1);
      example =
          example == null && !line.equals(known.getFirst())
              ? Change.Line.spell(known.getFirst(), line)
              : example;
    }
    return fits;
  }

  private Map<String, List<Integer>> placesByShape(List<String> lines) {
    return IntStream.range(0, lines.size())
        .boxed()
        .collect(Collectors.groupingBy(i -> Words.shape(ignored.strike(lines.get(i)))));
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
