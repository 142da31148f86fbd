package dev.weir.report.diff;

import dev.weir.base.text.Units;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What differs between two set-ups, with repeats folded, and what bears on the suspect first.
 *
 * @param minor one line for the random states that no suspect points to
 */
public record SetupSummary(List<Row> rows, Optional<String> minor) {
  private static final int MAX_VALUE_CHARS = 80;
  private static final int MAX_MINOR = 5;

  /** How much a difference has to do with the conclusion, from most to least. */
  private enum Relevance {
    NAMED_AS_CAUSE,
    AT_SUSPECT,
    CHANGES_RESULTS,
    UNKNOWN,
    CHANGES_ROUNDING
  }

  /**
   * One difference, wherever it occurs.
   *
   * @param subject its name and its owners, with names in backticks
   * @param remark when it starts and what it is known to change; may be empty
   */
  public record Row(
      String subject, String expected, String actual, String remark, boolean bearsOnSuspect) {
    /** The row as one line. */
    public String sentence() {
      return "%s: expected %s%s actual %s%s"
          .formatted(
              subject,
              expected,
              expected.contains(", ") ? ";" : ",",
              actual,
              remark.isEmpty() ? "" : " (" + remark + ")");
    }
  }

  /** Differences that have this in common are one difference in several places. */
  private record GroupKey(
      Kind kind, String name, @Nullable String expected, @Nullable String actual) {
    static GroupKey of(SetupDifference each) {
      return each.kind() == Kind.RANDOM_STATE
          ? new GroupKey(each.kind(), String.valueOf(each.owner()), null, null)
          : new GroupKey(each.kind(), each.name(), each.expected(), each.actual());
    }
  }

  /** Summarizes a comparison's set-up differences. */
  public static SetupSummary of(Comparison comparison) {
    Assessment assessment = comparison.assessment();
    Suspect suspect = assessment == null ? null : assessment.suspect();
    Integer firstStep = comparison.tensors().getFirst().position().step();
    Map<GroupKey, List<SetupDifference>> groups = new LinkedHashMap<>();
    comparison.setup().stream()
        .sorted(
            Comparator.<SetupDifference, Relevance>comparing(each -> relevance(each, suspect))
                .thenComparing(each -> !isInSuspectsModule(each, suspect)))
        .forEach(
            each -> groups.computeIfAbsent(GroupKey.of(each), _ -> new ArrayList<>()).add(each));

    var rows = new ArrayList<Row>();
    var generators = new ArrayList<String>();
    for (List<SetupDifference> group : groups.values()) {
      SetupDifference first = group.getFirst();
      Relevance relevance = relevance(first, suspect);
      if (first.kind() == Kind.RANDOM_STATE && relevance == Relevance.UNKNOWN) {
        generators.add("`" + Objects.requireNonNullElse(first.owner(), first.name()) + "`");
      } else {
        rows.add(
            new Row(
                subject(group),
                value(first.expected()),
                value(first.actual()),
                remark(group, firstStep),
                relevance.compareTo(Relevance.AT_SUSPECT) <= 0));
      }
    }
    return new SetupSummary(rows, minor(generators));
  }

  /** Whether nothing differs. */
  public boolean isEmpty() {
    return rows.isEmpty() && minor.isEmpty();
  }

  private static Relevance relevance(SetupDifference difference, @Nullable Suspect suspect) {
    if (suspect != null && isNamed(difference, suspect.explanation())) {
      return Relevance.NAMED_AS_CAUSE;
    }
    if (suspect != null && difference.effect() != Effect.ROUNDING) {
      boolean ofOptimizer =
          difference.kind() == Kind.HYPERPARAMETER || difference.kind() == Kind.OPTIMIZER_STATE;
      if (ofOptimizer ? suspect.phase() == Phase.UPDATE : isInSuspectsModule(difference, suspect)) {
        return Relevance.AT_SUSPECT;
      }
    }
    return switch (difference.effect()) {
      case RESULT -> Relevance.CHANGES_RESULTS;
      case UNKNOWN -> Relevance.UNKNOWN;
      case ROUNDING -> Relevance.CHANGES_ROUNDING;
    };
  }

  private static boolean isNamed(SetupDifference difference, String explanation) {
    return difference.kind() == Kind.RANDOM_STATE
        ? explanation.contains(difference.name())
            && explanation.contains("`" + difference.owner() + "`")
        : explanation.contains("`" + difference.name() + "`")
            || explanation.contains("`" + difference.owner() + "." + difference.name() + "`");
  }

  private static boolean isInSuspectsModule(SetupDifference difference, @Nullable Suspect suspect) {
    return suspect != null
        && difference.kind() == Kind.MODULE_ATTRIBUTE
        && Objects.equals(difference.owner(), suspect.module());
  }

  private static String subject(List<SetupDifference> group) {
    SetupDifference first = group.getFirst();
    String name = first.name().contains(" ") ? first.name() : "`" + first.name() + "`";
    String owner = first.owner();
    if (owner == null) {
      return first.kind() == Kind.VERSION ? "version of " + name : name;
    }
    long others = group.stream().map(SetupDifference::owner).distinct().count() - 1;
    String noun = first.kind() == Kind.MODULE_ATTRIBUTE ? "other module" : "other";
    String owners =
        (owner.isEmpty() ? "the model" : owner.contains(" ") ? owner : "`" + owner + "`")
            + (others == 0 ? "" : " and " + Units.groupedCount(others, noun));
    return name.endsWith(" by") ? owners + ", " + name : name + " of " + owners;
  }

  private static String remark(List<SetupDifference> group, @Nullable Integer firstStep) {
    var parts = new ArrayList<String>();
    group.stream()
        .map(SetupDifference::step)
        .filter(Objects::nonNull)
        .min(Comparator.naturalOrder())
        .filter(step -> !step.equals(firstStep))
        .ifPresent(step -> parts.add("from step " + step));
    // Only the first rank on which it differs is known, and rank 0 goes without saying.
    Integer rank = group.getFirst().rank();
    if (rank != null && rank > 0) {
      parts.add("on rank " + rank);
    }
    if (group.getFirst().effect() == Effect.RESULT) {
      parts.add("changes results");
    } else if (group.stream().allMatch(each -> each.effect() == Effect.ROUNDING)) {
      parts.add("should change only rounding");
    }
    return String.join("; ", parts);
  }

  private static String value(@Nullable String text) {
    if (text == null) {
      return "none";
    }
    return text.length() <= MAX_VALUE_CHARS
        ? text
        : text.substring(0, text.offsetByCodePoints(MAX_VALUE_CHARS, -1)) + "...";
  }

  private static Optional<String> minor(List<String> generators) {
    if (generators.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        String.format(
            Locale.ROOT,
            "the random state of %s%s, which matters only if the program draws from %s",
            generators.stream().limit(MAX_MINOR).collect(Collectors.joining(", ")),
            generators.size() > MAX_MINOR ? " and others" : "",
            generators.size() == 1 ? "it" : "them"));
  }
}
