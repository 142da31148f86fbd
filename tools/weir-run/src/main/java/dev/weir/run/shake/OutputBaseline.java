package dev.weir.run.shake;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IntSummaryStatistics;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's standard output, as the runs in program order had it. Only what they all agree on is
 * asked of another run.
 *
 * <p>While they have equally many lines, a line is compared with those in its place. Where lines
 * move, or come and go, it is compared with those of its shape, if every run has equally many of
 * that. A line that every run has must be somewhere, and one of a shape that none has must not.
 */
final class OutputBaseline {
  private final int rank;
  private final OutputFilter ignored;
  private final List<List<String>> runs = new ArrayList<>();

  /** The checksums of what those runs wrote past the limits. */
  private final Set<String> rests = new LinkedHashSet<>();

  /** The lines, counted from 1, that were not wholly compared. */
  private final NavigableSet<Integer> setAside = new TreeSet<>();

  private @Nullable String example;

  OutputBaseline(int rank, OutputFilter ignored) {
    this.ignored = ignored;
    this.rank = rank;
  }

  /** One that knows the same runs, and learns apart from this. */
  OutputBaseline copy() {
    var copy = new OutputBaseline(rank, ignored);
    copy.runs.addAll(runs);
    copy.rests.addAll(rests);
    return copy;
  }

  void learn(CapturedOutput output) {
    rests.add(output.rest());
    if (runs.contains(output.lines())) {
      return;
    }
    List<String> first = runs.isEmpty() ? List.of() : runs.getFirst();
    var lines = new ArrayList<>(output.lines());
    // Runs mostly agree, and then share their lines.
    for (int i = 0; i < Math.min(first.size(), lines.size()); i++) {
      lines.set(i, first.get(i).equals(lines.get(i)) ? first.get(i) : lines.get(i));
    }
    runs.add(lines);
    var _ = firstChange(lines);
  }

  /**
   * Sets aside the numbers that grow from each of these runs to the next, in which one schedule was
   * slower and slower.
   */
  void learnGrowing(List<CapturedOutput> slower) {
    var lines = new ArrayList<>(runs.getFirst());
    if (slower.stream().allMatch(each -> each.lines().size() == lines.size())) {
      for (int i = 0; i < lines.size(); i++) {
        int at = i;
        lines.set(
            i,
            LineTemplate.withGrowing(
                lines.get(i), slower.stream().map(each -> each.lines().get(at)).toList()));
      }
      learn(new CapturedOutput(lines, rests.iterator().next()));
    }
  }

  /** Whether no word is left to compare. */
  boolean isBlind() {
    var steady = new HashSet<>(wordsOf(runs.getFirst()));
    runs.stream().skip(1).forEach(run -> steady.retainAll(wordsOf(run)));
    return steady.isEmpty() && (restVaries() || rests.contains(""));
  }

  /** Whether what is past the limits varies, so that none of it can be compared. */
  boolean restVaries() {
    return rests.size() > 1;
  }

  /** One of those lines, as two runs had it. */
  Optional<String> example() {
    return Optional.ofNullable(example);
  }

  NavigableSet<Integer> setAside() {
    return setAside;
  }

  /** Its first line that no run in program order could have printed. */
  Change.@Nullable Line firstChange(CapturedOutput output) {
    Change.Line line = firstChange(output.lines());
    return line != null || restVaries() || rests.contains(output.rest())
        ? line
        : new Change.Line(
            rank,
            output.lines().size() + 1L,
            describeRest(rests.iterator().next()),
            describeRest(output.rest()));
  }

  private Change.@Nullable Line firstChange(List<String> lines) {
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
      String shape = LineTemplate.shape(ignored.strike(line));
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
    return even ? null : firstAdded(lines, own, known);
  }

  /** A line beyond those of the first run must be like some that program order adds. */
  private Change.@Nullable Line firstAdded(
      List<String> lines, Map<String, List<Integer>> own, List<Map<String, List<Integer>>> known) {
    var runsWith = new HashMap<String, Integer>();
    known.forEach(run -> run.keySet().forEach(shape -> runsWith.merge(shape, 1, Integer::sum)));
    // As where a line has a random name in it.
    boolean inventsShapes =
        known.stream()
            .allMatch(
                run ->
                    run.keySet().stream().anyMatch(shape -> runsWith.getOrDefault(shape, 0) == 1));
    return own.entrySet().stream()
        .filter(each -> !inventsShapes || runsWith.containsKey(each.getKey()))
        .flatMap(each -> strangers(each.getKey(), each.getValue(), lines, known))
        .min(Comparator.naturalOrder())
        .map(at -> new Change.Line(rank, at + 1L, null, lines.get(at)))
        .orElse(null);
  }

  /** Of the places of one shape's lines, those that program order does not account for. */
  private Stream<Integer> strangers(
      String shape,
      List<Integer> places,
      List<String> lines,
      List<Map<String, List<Integer>>> known) {
    IntSummaryStatistics counts =
        known.stream()
            .mapToInt(run -> run.getOrDefault(shape, List.of()).size())
            .summaryStatistics();
    if (counts.getMin() == counts.getMax()) {
      return places.stream().skip(counts.getMax());
    }
    if (counts.getMax() == 1) {
      return Stream.empty();
    }
    var alike = new LinkedHashSet<String>();
    for (int run = 0; run < runs.size(); run++) {
      for (int at : known.get(run).getOrDefault(shape, List.of())) {
        alike.add(ignored.strike(runs.get(run).get(at)));
      }
    }
    var common = new LineTemplate.Common(alike);
    return places.stream().filter(at -> !common.isIn(ignored.strike(lines.get(at))));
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
    boolean fits =
        (struck.size() > 1 || !own.equals(line)) && new LineTemplate.Common(struck).isIn(own);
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
        .collect(Collectors.groupingBy(i -> LineTemplate.shape(ignored.strike(lines.get(i)))));
  }

  private Set<String> wordsOf(List<String> lines) {
    return lines.stream()
        .flatMap(line -> LineTemplate.of(ignored.strike(line)).stream())
        .collect(Collectors.toSet());
  }

  private static @Nullable String describeRest(String checksum) {
    return checksum.isEmpty() ? null : "(all the rest, whose SHA-256 is " + checksum + ")";
  }
}
