package dev.weir.diff.align;

import dev.weir.diff.align.SequenceAlignment.Match;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance.Producer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Describes the operators that one run has in a group, for their alignment with the other's. */
final class OperatorSequence {
  private static final Pattern RESULT_INDEX = Pattern.compile("\\.([0-9]+)(#[0-9]+)?$");

  /** What two results must share to be those of like operators. */
  record Kind(String operator, String resultIndex, List<Long> shape) {}

  /** A kind of result, with the arguments that are not tensors. */
  record Invocation(Kind kind, String arguments) {}

  /** One result of one operator. */
  record Result(TensorEntry entry, Invocation invocation, List<String> site) {
    Kind kind() {
      return invocation.kind;
    }

    /** Its call stack without the files' names, which differ for a copy of a script. */
    List<String> lineNumbers() {
      return site.stream().map(frame -> frame.substring(frame.lastIndexOf(':') + 1)).toList();
    }
  }

  /** A line of code, and what it does. */
  private record Line(List<String> site, Set<Invocation> invocations) {
    Set<Kind> kinds() {
      return invocations.stream().map(Invocation::kind).collect(Collectors.toSet());
    }
  }

  private OperatorSequence() {}

  /** Describes a result. Where only one run has a KV cache, shapes say nothing. */
  static Result describe(TensorEntry entry, boolean withShape) {
    Producer producer = entry.provenance().producer();
    Matcher index = RESULT_INDEX.matcher(entry.name());
    var kind =
        new Kind(
            Dataflow.operatorOf(entry),
            index.find() ? index.group(1) : "",
            withShape ? entry.numeric().shape() : List.of());
    return producer == null
        ? new Result(entry, new Invocation(kind, ""), List.of())
        : new Result(
            entry,
            new Invocation(kind, Objects.requireNonNullElse(producer.arguments(), "")),
            producer.site());
  }

  /**
   * Maps the actual run's sites to the expected run's, by what they do and in which order. An
   * inserted line shifts the numbers of all later ones, so those count for nothing.
   */
  static Map<List<String>, List<String>> alignSites(List<Result> expected, List<Result> actual) {
    List<Line> lines = linesOf(expected);
    List<Line> otherLines = linesOf(actual);
    var sites = new HashMap<List<String>, List<String>>();
    for (Match match :
        SequenceAlignment.align(lines, otherLines, List.of(Line::invocations, Line::kinds))) {
      sites.put(otherLines.get(match.other()).site, lines.get(match.one()).site);
    }
    return sites;
  }

  private static List<Line> linesOf(List<Result> results) {
    var lines = new LinkedHashMap<List<String>, Line>();
    for (Result result : results) {
      lines
          .computeIfAbsent(result.site, site -> new Line(site, new LinkedHashSet<>()))
          .invocations
          .add(result.invocation);
    }
    return new ArrayList<>(lines.values());
  }
}
