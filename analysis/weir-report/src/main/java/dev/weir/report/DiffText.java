package dev.weir.report;

import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Prints a comparison for people: the first divergence, and then a short table.
 *
 * @param all whether the table has every tensor
 */
public record DiffText(Terminal terminal, SourceLocator sources, boolean all) {
  /** The columns of {@link #row}. */
  public static final List<String> HEADER =
      List.of(
          "step",
          "rank",
          "name",
          "verdict",
          "mismatched",
          "max abs",
          "max rel",
          "cosine",
          "rel L2",
          "passes with");

  private static final int ROWS = 12;
  private static final int FINDINGS = 3;

  /** Prints it, with the findings that touch the first divergence. */
  public void print(Comparison comparison, List<CheckedTrace> related, PrintStream out) {
    String headline = DiffMessages.headline(comparison);
    out.println(comparison.verdict().agrees() ? terminal.good(headline) : terminal.error(headline));
    if (comparison.first() != null) {
      printDivergence(comparison.first(), out);
    }
    printRelatedFindings(related, out);
    printTable(comparison, out);
    UnreadMessages.unverified(comparison, all)
        .forEach(
            each -> out.println(terminal.warning("not compared") + ": " + Terminal.escape(each)));
    var notes = new ArrayList<>(comparison.notes());
    notes.addAll(UnreadMessages.notes(comparison.unread(), all));
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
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

  private void printDivergence(Divergence first, PrintStream out) {
    DiffMessages.details(first.difference())
        .forEach(line -> out.println("  " + Terminal.escape(line)));
    for (DiffMessages.TensorOrigin place : DiffMessages.origins(first.difference())) {
      for (int i = 0; i < Math.max(1, Math.min(2, place.site().size())); i++) {
        var line =
            new StringBuilder("  ")
                .append(Terminal.escape(i == 0 ? place.what() : "  called from"));
        if (i < place.site().size()) {
          String frame = place.site().get(i);
          line.append(i == 0 ? " at " : " ").append(terminal.location(frame));
          sources.line(frame).ifPresent(code -> line.append("   ").append(Terminal.escape(code)));
        }
        out.println(line);
      }
    }
    DiffMessages.cause(first).ifPresent(line -> out.println("  " + terminal.strong(line)));
  }

  /** Two runs of one program have the same findings, so each is shown once. */
  private void printRelatedFindings(List<CheckedTrace> related, PrintStream out) {
    var keys = new HashSet<String>();
    List<MergedFinding> findings =
        MergedFinding.of(related).stream()
            .filter(each -> keys.add(each.key()))
            .sorted(Comparator.comparing(each -> each.finding().severity()))
            .toList();
    if (!findings.isEmpty()) {
      out.println(
          "\n"
              + terminal.strong(
                  findings.size() == 1
                      ? "A finding touches it, and may be the cause:"
                      : findings.size() + " findings touch it, and may be the cause:"));
      findings.stream()
          .limit(FINDINGS)
          .forEach(each -> out.print(new FindingText(terminal, sources).render(each)));
    }
  }

  /** Lists the first tensors that do not agree; or if all do, those that are furthest off. */
  private void printTable(Comparison comparison, PrintStream out) {
    List<Difference> listed =
        comparison.tensors().stream()
            .filter(
                each ->
                    all
                        || (comparison.first() == null
                            ? each.verdict() == Verdict.CLOSE
                            : !each.verdict().agrees()))
            .toList();
    if (listed.isEmpty()) {
      return;
    }
    Set<Integer> shown = new HashSet<>();
    Comparator<Integer> first = Comparator.naturalOrder();
    IntStream.range(0, listed.size())
        .boxed()
        .sorted(
            comparison.first() == null
                ? Comparator.comparingDouble(i -> -errorOf(listed.get(i)))
                : first)
        .limit(all ? listed.size() : ROWS)
        .forEach(shown::add);
    var table = new TextTable(HEADER);
    shown.stream().sorted().forEach(i -> table.add(row(listed.get(i))));
    out.println();
    table.print(terminal, out);
    if (shown.size() < listed.size()) {
      out.println(
          terminal.faint(
              "... and " + (listed.size() - shown.size()) + " more; --all lists every tensor"));
    }
  }

  private static double errorOf(Difference difference) {
    Difference.ErrorMetrics figures = difference.outcome().metrics();
    return figures == null ? 0 : figures.relativeL2();
  }

  /** A tensor's row of the table. With no figures it is shorter, and ends in the reason. */
  public static List<String> row(Difference difference) {
    var cells =
        new ArrayList<>(
            List.of(
                Objects.toString(difference.position().step(), ""),
                Objects.toString(difference.position().rank(), ""),
                difference.name(),
                difference.verdict().toString()));
    Difference.ErrorMetrics figures = difference.outcome().metrics();
    String reason = difference.outcome().reason();
    if (figures == null || (reason != null && figures.mismatched() == 0)) {
      boolean paired = difference.expected() != null && difference.actual() != null;
      cells.add(Objects.requireNonNullElse(reason, paired ? "by its statistics" : ""));
      return cells;
    }
    cells.addAll(
        List.of(
            figures.mismatched() + "/" + figures.elements(),
            DiffMessages.number(figures.maxAbs()),
            DiffMessages.number(figures.maxRel()),
            String.format(Locale.ROOT, "%.6f", figures.cosine()),
            DiffMessages.number(figures.relativeL2()),
            difference.verdict().agrees()
                ? ""
                : DiffMessages.passingOptions(difference).orElse("")));
    return cells;
  }
}
