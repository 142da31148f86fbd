package dev.weir.report;

import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.DiffMessages.TensorOrigin;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.UnreadInput;
import dev.weir.report.diff.AssessedTensor;
import dev.weir.report.diff.AssessmentMessages;
import dev.weir.report.diff.SetupSummary;
import dev.weir.report.diff.SiteFrames;
import dev.weir.report.diff.TensorTable;
import dev.weir.report.diff.VerdictMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Prints a comparison for people: the assessment and its suspect, what differs in the set-ups, the
 * element-by-element verdict, and a short table.
 *
 * @param all whether the lists are complete
 */
public record DiffText(Terminal terminal, SourceLocator sources, boolean all) {
  private static final int ROWS = 10;
  private static final int HARMLESS_ROWS = 5;
  private static final int SETUP_ROWS = 6;
  private static final int FINDINGS = 3;

  /**
   * The two exit codes that a comparison may end with.
   *
   * @param allowRoundOff whether the one by the assessment applies
   */
  public record ExitChoice(int byVerdict, int byAssessment, boolean allowRoundOff) {
    /** Says which of the two applies, if they differ. */
    Optional<String> explanation(Assessment.Conclusion conclusion) {
      if (byVerdict == byAssessment) {
        return Optional.empty();
      }
      String what =
          switch (conclusion) {
            case IDENTICAL, ROUND_OFF -> byAssessment == 0 ? "accepts it" : "does not accept it";
            case UNSURE -> "fails what is unsure";
            case FAULT -> "fails the fault";
          };
      return Optional.of(
          allowRoundOff
              ? "--allow-round-off %s: the exit code is %s, where this verdict would give %s"
                  .formatted(what, byAssessment, byVerdict)
              : "the exit code follows this verdict, and is %s; --allow-round-off %s, with exit code %s"
                  .formatted(byVerdict, what, byAssessment));
    }
  }

  /** Prints it, with the findings that touch its suspect or its first divergence. */
  public void print(
      Comparison comparison, List<CheckedTrace> related, ExitChoice exit, PrintStream out) {
    Assessment assessment = AssessmentMessages.leading(comparison);
    printHeadline(comparison, out);
    if (assessment == null) {
      printDivergence(comparison, out);
    } else {
      printSuspect(assessment, out);
    }
    printRelatedFindings(related, comparison, out);
    printSetup(SetupSummary.of(comparison), out);
    if (assessment != null) {
      out.println("\n" + terminal.strong("Element by element:"));
      printIndented(VerdictMessages.verdict(comparison), out);
      printDivergence(comparison, out);
      exit.explanation(assessment.conclusion())
          .ifPresent(line -> out.println("  " + terminal.warning(line)));
    }
    printTable(comparison, out);
    printRemarks(comparison, out);
  }

  private void printHeadline(Comparison comparison, PrintStream out) {
    String headline = AssessmentMessages.headline(comparison);
    Assessment assessment = AssessmentMessages.leading(comparison);
    if (assessment != null && assessment.conclusion() == Assessment.Conclusion.UNSURE) {
      out.println(terminal.warning(headline));
    } else {
      boolean harmless = AssessmentMessages.isHarmless(comparison);
      out.println(harmless ? terminal.good(headline) : terminal.error(headline));
    }
  }

  private void printSuspect(Assessment assessment, PrintStream out) {
    AssessmentMessages.subheading(assessment).ifPresent(line -> printIndented(line, out));
    Assessment.Suspect suspect = assessment.suspect();
    if (suspect != null) {
      printOrigins(AssessmentMessages.origins(suspect), out);
      AssessmentMessages.explanation(assessment, suspect)
          .forEach(line -> out.println("  " + terminal.strong(line)));
    }
    AssessmentMessages.nextStep(assessment).ifPresent(line -> printIndented(line, out));
  }

  private void printDivergence(Comparison comparison, PrintStream out) {
    Divergence first = VerdictMessages.blamed(comparison);
    if (first != null && first.difference().isPaired()) {
      DiffMessages.details(first.difference()).forEach(line -> printIndented(line, out));
      Assessment assessment = comparison.assessment();
      if (assessment == null || assessment.suspect() == null) {
        printOrigins(DiffMessages.origins(first.difference()), out);
      }
      VerdictMessages.cause(comparison, first).ifPresent(line -> printIndented(line, out));
    }
    VerdictMessages.unpaired(comparison).forEach(line -> printIndented(line, out));
  }

  private void printOrigins(List<TensorOrigin> origins, PrintStream out) {
    for (TensorOrigin place : origins) {
      SiteFrames frames = SiteFrames.of(place.site());
      if (frames.own().isEmpty()) {
        printIndented(place.what(), out);
        continue;
      }
      printFrame(place.what() + " at", frames.own().getFirst(), out);
      if (!frames.library().isEmpty()) {
        printFrame("  in the library at", frames.library().getFirst(), out);
      } else if (frames.own().size() > 1) {
        printFrame("  called from", frames.own().get(1), out);
      }
    }
  }

  private void printFrame(String lead, String frame, PrintStream out) {
    out.println(
        "  "
            + Terminal.escape(lead)
            + " "
            + terminal.location(SiteFrames.shortened(frame))
            + sources.line(frame).map(code -> "   " + Terminal.escape(code)).orElse(""));
  }

  /** Two runs of one program have the same findings, so each is shown once. */
  private void printRelatedFindings(
      List<CheckedTrace> related, Comparison comparison, PrintStream out) {
    var keys = new HashSet<String>();
    List<MergedFinding> findings =
        MergedFinding.of(related).stream()
            .filter(each -> keys.add(each.key()))
            .sorted(Comparator.comparing(each -> each.finding().severity()))
            .toList();
    if (findings.isEmpty()) {
      return;
    }
    boolean aboutFocus = comparison.first() == null || VerdictMessages.blamed(comparison) != null;
    out.println(
        "\n"
            + terminal.strong(
                (findings.size() == 1 ? "A finding touches" : findings.size() + " findings touch")
                    + (aboutFocus ? " it" : " a tensor that differs")
                    + ", and may be the cause:"));
    findings.stream()
        .limit(FINDINGS)
        .forEach(each -> out.print(new FindingText(terminal, sources).render(each)));
  }

  private void printSetup(SetupSummary setup, PrintStream out) {
    if (setup.isEmpty()) {
      return;
    }
    out.println("\n" + terminal.strong("The set-ups differ in:"));
    int shown = all ? setup.rows().size() : Math.min(SETUP_ROWS, setup.rows().size());
    setup.rows().subList(0, shown).forEach(row -> printIndented(row.sentence(), out));
    if (shown < setup.rows().size()) {
      int more = setup.rows().size() - shown;
      out.println("  " + terminal.faint("... and " + more + " more; --all lists them"));
    }
    setup.minor().ifPresent(line -> out.println("  " + terminal.faint(line)));
  }

  private void printTable(Comparison comparison, PrintStream out) {
    TensorTable table =
        all
            ? TensorTable.complete(comparison)
            : TensorTable.brief(
                AssessedTensor.of(comparison),
                AssessmentMessages.isHarmless(comparison) ? HARMLESS_ROWS : ROWS);
    if (table.rows().isEmpty()) {
      return;
    }
    out.println();
    if (table.rows().size() > 1) {
      out.println(terminal.strong(table.title() + ":"));
    }
    var text = new TextTable(TensorTable.HEADER);
    table.rows().forEach(text::add);
    text.print(terminal, out);
    table.footer().ifPresent(line -> out.println(terminal.faint(line)));
  }

  private void printRemarks(Comparison comparison, PrintStream out) {
    UnreadMessages.unverified(comparison, all)
        .forEach(
            each -> out.println(terminal.warning("not compared") + ": " + Terminal.escape(each)));
    var notes = new ArrayList<>(comparison.notes());
    notes.addAll(UnreadMessages.notes(comparison.unread(), all));
    if (comparison.verdict() == Verdict.INCONCLUSIVE
        && !comparison.unverified().stream().allMatch(UnreadInput::isGap)) {
      notes.add("to judge the rest alone, leave out what was not compared with --exclude NAME");
    }
    notes.forEach(note -> out.println(Terminal.escape("note: " + note)));
    comparison
        .warnings()
        .forEach(each -> out.println(terminal.warning("warning") + ": " + Terminal.escape(each)));
    if (comparison.first() != null && comparison.tensors().size() > 1) {
      out.println(
          Arrays.stream(Verdict.values())
                  .filter(verdict -> comparison.count(verdict) > 0)
                  .map(verdict -> comparison.count(verdict) + " " + verdict)
                  .collect(Collectors.joining(", ", "weir: ", ""))
              + (comparison.unverified().isEmpty()
                  ? ""
                  : ", " + comparison.unverified().size() + " not compared"));
    }
  }

  private static void printIndented(String line, PrintStream out) {
    out.println("  " + Terminal.escape(line));
  }
}
