package dev.weir.report.diff;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.UniqueNames;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Words the element-by-element verdict beneath an assessment. The first tensor beyond the tolerance
 * is often innocent, so it is blamed only if it is also the {@linkplain AssessmentMessages#focus
 * focus}.
 */
public final class VerdictMessages {
  private static final int MAX_NAMES = 3;

  /** A tensor of one side. */
  private record Member(boolean expected, TensorEntry.RunPosition position, String name) {
    static Member of(boolean expected, TensorEntry entry) {
      return new Member(expected, entry.position(), entry.name());
    }
  }

  private VerdictMessages() {}

  /** The verdict, and the counts or the tensor that decide it. */
  public static String verdict(Comparison comparison) {
    if (comparison.first() == null || blamed(comparison) != null) {
      return DiffMessages.headline(comparison);
    }
    String compared = Units.groupedCount(comparison.compared(), "tensor");
    Difference first = firstDifferentPair(comparison).orElse(null);
    if (first == null) {
      return comparison.compared() == 0
          ? "different: no tensor has one name on both sides"
          : "different: some tensors are unpaired; the pairs agree (" + compared + ")";
    }
    List<Difference> different =
        comparison.tensors().stream().filter(each -> each.verdict() == Verdict.DIFFERENT).toList();
    long reshaped = different.stream().filter(VerdictMessages::hasTwoShapes).count();
    String how =
        reshaped == 0
            ? "beyond the tolerance"
            : reshaped == different.size() ? "in shape" : "in shape or beyond the tolerance";
    if (comparison.tensors().size() == 1) {
      return "different: " + DiffMessages.subject(first) + " differs " + how;
    }
    return String.format(
        Locale.ROOT,
        different.size() == 1
            ? "different: %,d of %s differs %s: %s"
            : "different: %,d of %s differ %s, starting with %s",
        different.size(),
        compared,
        how,
        DiffMessages.subject(first));
  }

  /** The first divergence, if the report may blame it. */
  public static @Nullable Divergence blamed(Comparison comparison) {
    Divergence first = comparison.first();
    Difference focus = AssessmentMessages.focus(comparison);
    return first != null && focus != null && PairKey.same(first.difference(), focus) ? first : null;
  }

  /** What the first divergence's producer and inputs say, where that adds to the assessment. */
  public static Optional<String> cause(Comparison comparison, Divergence first) {
    Assessment assessment = comparison.assessment();
    if (assessment == null || assessment.suspect() == null) {
      return DiffMessages.cause(first);
    }
    // With a lineage, the assessment knew more of its inputs than the producer does.
    boolean hasLineage = first.difference().provenanceEntry().provenance().lineage() != null;
    return hasLineage || (first.producer() == null && first.precedingCount() > 0)
        ? Optional.empty()
        : DiffMessages.cause(first);
  }

  /** A line for each side that has unpaired tensors, and one for what became of them. */
  public static List<String> unpaired(Comparison comparison) {
    List<Difference> unpaired =
        comparison.tensors().stream().filter(each -> !each.isPaired()).toList();
    if (unpaired.isEmpty()) {
      return List.of();
    }
    var lines = new ArrayList<String>();
    side(unpaired, Verdict.MISSING, "expected").ifPresent(lines::add);
    side(unpaired, Verdict.EXTRA, "actual").ifPresent(lines::add);
    Assessment assessment = comparison.assessment();
    Assessment.Suspect suspect = assessment == null ? null : assessment.suspect();
    // Setting the suspect aside would be no remedy.
    if (assessment != null && (suspect == null || suspect.difference().isPaired())) {
      long matched = countMatched(unpaired, comparison.aligned());
      lines.add(
          matched == 0
              ? "--common sets unpaired tensors aside"
              : String.format(
                  Locale.ROOT,
                  "the assessment paired %,d of those itself; --common does so for the verdict too%s",
                  matched,
                  matched < unpaired.size() ? ", and sets the rest aside" : ""));
    }
    return lines;
  }

  static Optional<Difference> firstDifferentPair(Comparison comparison) {
    return Stream.concat(
            Stream.ofNullable(comparison.first()).map(Divergence::difference),
            comparison.tensors().stream())
        .filter(each -> each.verdict() == Verdict.DIFFERENT)
        .findFirst();
  }

  private static boolean hasTwoShapes(Difference pair) {
    return pair.expected() != null
        && pair.actual() != null
        && !pair.expected().numeric().shape().equals(pair.actual().numeric().shape());
  }

  private static Optional<String> side(List<Difference> unpaired, Verdict verdict, String side) {
    List<Difference> own = unpaired.stream().filter(each -> each.verdict() == verdict).toList();
    List<String> names =
        own.stream()
            .map(each -> UniqueNames.withoutSuffixes(each.name()))
            .distinct()
            .limit(MAX_NAMES + 1)
            .toList();
    if (own.isEmpty()) {
      return Optional.empty();
    }
    String listed =
        own.size() == 1
            ? DiffMessages.subject(own.getFirst())
            : names.stream().limit(MAX_NAMES).collect(Collectors.joining("`, `", "`", "`"))
                + (names.size() > MAX_NAMES ? " and others" : "");
    return Optional.of(
        "%s: only the %s side has %s: %s"
            .formatted(verdict, side, Units.groupedCount(own.size(), "tensor"), listed));
  }

  private static long countMatched(List<Difference> unpaired, List<Difference> aligned) {
    Set<Member> matched = new HashSet<>();
    for (Difference pair : aligned) {
      if (pair.expected() != null && pair.actual() != null && !pair.inferences().isEmpty()) {
        matched.add(Member.of(true, pair.expected()));
        matched.add(Member.of(false, pair.actual()));
      }
    }
    return unpaired.stream()
        .filter(each -> matched.contains(Member.of(each.actual() == null, each.provenanceEntry())))
        .count();
  }
}
