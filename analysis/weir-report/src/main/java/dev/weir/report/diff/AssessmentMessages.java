package dev.weir.report.diff;

import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.DiffMessages.TensorOrigin;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Words a comparison's assessment, for the text and the page alike. */
public final class AssessmentMessages {
  private AssessmentMessages() {}

  /**
   * The assessment that leads the report. It is null if the verdict says all there is to say: that
   * the sides are identical, or that nothing is wrong in the part that could be compared.
   */
  public static @Nullable Assessment leading(Comparison comparison) {
    Assessment assessment = comparison.assessment();
    if (assessment == null) {
      return null;
    }
    boolean verdictSuffices =
        switch (comparison.verdict()) {
          case IDENTICAL -> assessment.conclusion() == Conclusion.IDENTICAL;
          case INCONCLUSIVE ->
              assessment.suspect() == null && assessment.conclusion() != Conclusion.FAULT;
          default -> false;
        };
    return verdictSuffices ? null : assessment;
  }

  /** Whether the first line is good news. */
  public static boolean isHarmless(Comparison comparison) {
    Assessment assessment = leading(comparison);
    return assessment == null
        ? comparison.verdict().agrees()
        : assessment.conclusion().isHarmless();
  }

  /** The first line: round-off, a fault and where it enters, or unsure and what would settle it. */
  public static String headline(Comparison comparison) {
    Assessment assessment = leading(comparison);
    if (assessment == null) {
      return DiffMessages.headline(comparison);
    }
    Suspect suspect = assessment.suspect();
    if (assessment.conclusion() == Conclusion.FAULT && suspect != null) {
      return "fault: it enters " + place(suspect);
    }
    boolean advises = assessment.conclusion() == Conclusion.UNSURE && assessment.advice() != null;
    return assessment.conclusion()
        + ": "
        + assessment.summary()
        + (advises ? "; " + assessment.advice() : "");
  }

  /** The line after the headline: the reason for a fault, or the place that is in doubt. */
  public static Optional<String> subheading(Assessment assessment) {
    return Optional.ofNullable(assessment.suspect())
        .map(
            suspect ->
                assessment.conclusion() == Conclusion.FAULT
                    ? assessment.summary()
                    : "if there is a fault, it enters " + place(suspect));
  }

  /** The advice, unless the headline gave it. */
  public static Optional<String> nextStep(Assessment assessment) {
    return Optional.ofNullable(assessment.advice())
        .filter(_ -> assessment.conclusion() != Conclusion.UNSURE)
        .map(advice -> "next: " + advice);
  }

  /** Why the suspect is one, and what it was compared with if that has another name. */
  public static List<String> explanation(Assessment assessment, Suspect suspect) {
    var lines = new ArrayList<String>();
    addedExplanation(assessment, suspect).ifPresent(lines::add);
    TensorEntry actual = suspect.difference().actual();
    if (actual != null && !actual.name().equals(suspect.difference().name())) {
      lines.add("the actual side calls it `" + actual.name() + "`");
    }
    return lines;
  }

  /** The reason and the cause in one text, for a reader who has only the suspect. */
  public static String fullExplanation(Assessment assessment, Suspect suspect) {
    return assessment.summary()
        + addedExplanation(assessment, suspect).map(more -> "; " + more).orElse("");
  }

  /** Where the suspect was computed, and where the program dumped it if it did so itself. */
  public static List<TensorOrigin> origins(Suspect suspect) {
    List<TensorOrigin> recorded = DiffMessages.origins(suspect.difference());
    Provenance provenance = suspect.difference().provenanceEntry().provenance();
    boolean isRecorded = recorded.stream().anyMatch(each -> each.site().equals(suspect.site()));
    if (provenance.role() == null && (isRecorded || suspect.site().isEmpty())) {
      return recorded;
    }
    if (suspect.site().isEmpty()) {
      return List.of();
    }
    String operator = suspect.operator() == null ? "" : " by `" + suspect.operator() + "`";
    String what =
        switch (suspect.phase()) {
          case PARAMETERS -> "first used";
          case FORWARD -> "computed" + operator;
          case BACKWARD -> "computed" + operator + " in the backward pass of the call";
          case UPDATE -> "updated" + operator;
        };
    return List.of(new TensorOrigin(what, suspect.site()));
  }

  /** The tensor that a report is about: the suspect, or else the first divergence. */
  public static @Nullable Difference focus(Comparison comparison) {
    Assessment assessment = comparison.assessment();
    if (assessment != null && assessment.suspect() != null) {
      return assessment.suspect().difference();
    }
    if (comparison.first() == null || isHarmless(comparison)) {
      return null;
    }
    Difference first = comparison.first().difference();
    return first.isPaired() ? first : VerdictMessages.firstDifferentPair(comparison).orElse(first);
  }

  private static Optional<String> addedExplanation(Assessment assessment, Suspect suspect) {
    return Optional.of(suspect.explanation()).filter(text -> !assessment.summary().contains(text));
  }

  private static String place(Suspect suspect) {
    String code = code(suspect);
    return (code.isEmpty() ? "" : "in " + code + ", ")
        + (suspect.operator() == null ? "" : "in `" + suspect.operator() + "`, ")
        + "at "
        + DiffMessages.subject(suspect.difference())
        + (suspect.site().isEmpty() ? "" : " (" + lines(SiteFrames.of(suspect.site())) + ")");
  }

  private static String lines(SiteFrames frames) {
    return SiteFrames.fileAndLine(frames.own().getFirst())
        + (frames.library().isEmpty()
            ? ""
            : ", in " + SiteFrames.fileAndLine(frames.library().getFirst()));
  }

  /** The code that computed the suspect, or nothing where that is not known. */
  private static String code(Suspect suspect) {
    Difference difference = suspect.difference();
    if (!difference.isPaired() && suspect.phase() != Assessment.Phase.UPDATE) {
      return "";
    }
    String path = suspect.module();
    String module = path == null ? "" : path.isEmpty() ? "the model's own code" : "`" + path + "`";
    return switch (suspect.phase()) {
      case PARAMETERS -> difference.position().step() == null ? "" : "the step's parameters";
      case FORWARD -> module;
      case BACKWARD -> "the backward pass" + (module.isEmpty() ? "" : " of " + module);
      case UPDATE -> "the optimizer's update";
    };
  }
}
