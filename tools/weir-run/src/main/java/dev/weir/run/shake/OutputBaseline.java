package dev.weir.run.shake;

import dev.weir.results.shake.ResultChange;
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
 * Learns one rank's standard output from the runs in program order. Another run must match only
 * what they all agree on.
 *
 * <p>While those runs have equally many lines, a line is compared with the lines at its position.
 * Where lines move, appear or vanish, a line is compared with the lines of the same {@linkplain
 * LineTemplate#shape shape}, if every run has equally many of that shape. A line that every run has
 * must be present, and a line of a shape that no run has must not.
 */
final class OutputBaseline {
  private final int rank;
  private final OutputFilter ignored;
  private final List<List<String>> runs = new ArrayList<>();

  /** The checksums of what those runs wrote past the limits. */
  private final Set<String> restChecksums = new LinkedHashSet<>();

  /** The lines, counted from 1, that were not wholly compared. */
  private final NavigableSet<Integer> excludedLines = new TreeSet<>();

  private @Nullable String example;

  OutputBaseline(int rank, OutputFilter ignored) {
    this.ignored = ignored;
    this.rank = rank;
  }

  /** A copy that learns independently from now on. */
  OutputBaseline copy() {
    var copy = new OutputBaseline(rank, ignored);
    copy.runs.addAll(runs);
    copy.restChecksums.addAll(restChecksums);
    return copy;
  }

  void learn(CapturedOutput output) {
    restChecksums.add(output.rest());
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
   * Stops comparing the numbers that grow from each of these runs to the next, in which one
   * schedule was slower and slower.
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
      learn(new CapturedOutput(lines, restChecksums.iterator().next()));
    }
  }

  /** Whether no word is left to compare. */
  boolean hasNothingToCompare() {
    var constant = new HashSet<>(wordsOf(runs.getFirst()));
    runs.stream().skip(1).forEach(run -> constant.retainAll(wordsOf(run)));
    return constant.isEmpty() && (restVaries() || restChecksums.contains(""));
  }

  /** Whether what is past the limits varies, so that none of it can be compared. */
  boolean restVaries() {
    return restChecksums.size() > 1;
  }

  /** One of those lines, as two runs had it. */
  Optional<String> example() {
    return Optional.ofNullable(example);
  }

  NavigableSet<Integer> excludedLines() {
    return excludedLines;
  }

  /** Its first line that no run in program order could have printed. */
  ResultChange.@Nullable OutputChange firstChange(CapturedOutput output) {
    ResultChange.OutputChange line = firstChange(output.lines());
    return line != null || restVaries() || restChecksums.contains(output.rest())
        ? line
        : new ResultChange.OutputChange(
            rank,
            output.lines().size() + 1L,
            describeRest(restChecksums.iterator().next()),
            describeRest(output.rest()));
  }

  private ResultChange.@Nullable OutputChange firstChange(List<String> lines) {
    int length = runs.getFirst().size();
    boolean sameLength = runs.stream().allMatch(run -> run.size() == length);
    ResultChange.OutputChange byPosition = sameLength ? byPosition(lines) : null;
    if (sameLength
        && lines.size() == length
        && (byPosition != null || lines.equals(runs.getFirst()))) {
      return byPosition;
    }
    ResultChange.OutputChange byShape = byShape(lines, sameLength);
    return byShape != null && (byPosition == null || byShape.actual() != null)
        ? byShape
        : byPosition;
  }

  private ResultChange.@Nullable OutputChange byPosition(List<String> lines) {
    List<String> first = runs.getFirst();
    for (int i = 0; i < Math.max(first.size(), lines.size()); i++) {
      int at = i;
      if (i >= Math.min(first.size(), lines.size())
          || !matches(lines.get(i), runs.stream().map(run -> run.get(at)).toList(), i)) {
        return new ResultChange.OutputChange(
            rank,
            i + 1L,
            i < first.size() ? first.get(i) : null,
            i < lines.size() ? lines.get(i) : null);
      }
    }
    return null;
  }

  private ResultChange.@Nullable OutputChange byShape(List<String> lines, boolean sameLength) {
    List<Map<String, List<Integer>>> known = runs.stream().map(this::positionsByShape).toList();
    Map<String, List<Integer>> own = positionsByShape(lines);
    var missing = new HashSet<>(runs.getFirst());
    runs.forEach(run -> missing.retainAll(new HashSet<>(run)));
    missing.removeIf(line -> !ignored.mask(line).equals(line));
    missing.removeAll(new HashSet<>(lines));
    var seen = new HashMap<String, Integer>();
    for (int i = 0; i < runs.getFirst().size(); i++) {
      String line = runs.getFirst().get(i);
      String shape = LineTemplate.shape(ignored.mask(line));
      int nth = seen.merge(shape, 1, Integer::sum) - 1;
      List<Integer> positions = own.getOrDefault(shape, List.of());
      String actual = nth < positions.size() ? lines.get(positions.get(nth)) : null;
      boolean constant =
          known.stream().map(run -> run.getOrDefault(shape, List.of()).size()).distinct().count()
              == 1;
      if (missing.contains(line)
          || (constant && (actual == null || !matches(actual, nthOf(shape, nth, known), i)))) {
        return new ResultChange.OutputChange(
            rank, (actual == null ? i : positions.get(nth)) + 1L, line, actual);
      }
      if (!constant && !sameLength) {
        excludedLines.add(i + 1);
      }
    }
    if (!sameLength && excludedLines.isEmpty()) {
      excludedLines.add(runs.getFirst().size() + 1);
    }
    return sameLength ? null : firstAdded(lines, own, known);
  }

  /** A line beyond those of the first run must be like some that program order adds. */
  private ResultChange.@Nullable OutputChange firstAdded(
      List<String> lines, Map<String, List<Integer>> own, List<Map<String, List<Integer>>> known) {
    var runsWith = new HashMap<String, Integer>();
    known.forEach(run -> run.keySet().forEach(shape -> runsWith.merge(shape, 1, Integer::sum)));
    // For example, because a line has a random name in it.
    boolean inventsShapes =
        known.stream()
            .allMatch(
                run ->
                    run.keySet().stream().anyMatch(shape -> runsWith.getOrDefault(shape, 0) == 1));
    return own.entrySet().stream()
        .filter(each -> !inventsShapes || runsWith.containsKey(each.getKey()))
        .flatMap(each -> unexpectedPositions(each.getKey(), each.getValue(), lines, known))
        .min(Comparator.naturalOrder())
        .map(at -> new ResultChange.OutputChange(rank, at + 1L, null, lines.get(at)))
        .orElse(null);
  }

  /** The positions of one shape's lines that program order does not account for. */
  private Stream<Integer> unexpectedPositions(
      String shape,
      List<Integer> positions,
      List<String> lines,
      List<Map<String, List<Integer>>> known) {
    IntSummaryStatistics counts =
        known.stream()
            .mapToInt(run -> run.getOrDefault(shape, List.of()).size())
            .summaryStatistics();
    if (counts.getMin() == counts.getMax()) {
      return positions.stream().skip(counts.getMax());
    }
    if (counts.getMax() == 1) {
      return Stream.empty();
    }
    var alike = new LinkedHashSet<String>();
    for (int run = 0; run < runs.size(); run++) {
      for (int at : known.get(run).getOrDefault(shape, List.of())) {
        alike.add(ignored.mask(runs.get(run).get(at)));
      }
    }
    var common = new LineTemplate.CommonWords(alike);
    return positions.stream().filter(at -> !common.isIn(ignored.mask(lines.get(at))));
  }

  private List<String> nthOf(String shape, int nth, List<Map<String, List<Integer>>> known) {
    return IntStream.range(0, runs.size())
        .mapToObj(run -> runs.get(run).get(known.get(run).getOrDefault(shape, List.of()).get(nth)))
        .toList();
  }

  private boolean matches(String line, List<String> known, int index) {
    if (known.stream().allMatch(line::equals)) {
      return true;
    }
    List<String> masked = known.stream().map(ignored::mask).distinct().toList();
    String own = ignored.mask(line);
    // A timing that grows by a digit takes a space from its column.
    boolean matches =
        (masked.size() > 1 || !own.equals(line)) && new LineTemplate.CommonWords(masked).isIn(own);
    if (matches) {
      excludedLines.add(index + 1);
      example =
          example == null && !line.equals(known.getFirst())
              ? ResultChange.OutputChange.describePair(known.getFirst(), line)
              : example;
    }
    return matches;
  }

  private Map<String, List<Integer>> positionsByShape(List<String> lines) {
    return IntStream.range(0, lines.size())
        .boxed()
        .collect(Collectors.groupingBy(i -> LineTemplate.shape(ignored.mask(lines.get(i)))));
  }

  private Set<String> wordsOf(List<String> lines) {
    return lines.stream()
        .flatMap(line -> LineTemplate.words(ignored.mask(line)).stream())
        .collect(Collectors.toSet());
  }

  private static @Nullable String describeRest(String checksum) {
    return checksum.isEmpty() ? null : "(all the rest, whose SHA-256 is " + checksum + ")";
  }
}
