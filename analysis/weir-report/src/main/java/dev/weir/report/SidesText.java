package dev.weir.report;

import static dev.weir.report.FindingText.cell;
import static dev.weir.report.Terminal.escape;

import dev.weir.report.diff.SiteFrames;
import dev.weir.results.check.RankRoles;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.ArrayList;
import java.util.List;

/**
 * Formats the sides of a finding about collectives: each one's ranks, call and source lines.
 *
 * @param hasTraceLines whether a call with no call stack can be shown by its line in its trace
 */
record SidesText(Terminal terminal, SourceLocator sources, boolean hasTraceLines) {
  private record FrameRow(String lead, String location, String source) {}

  void append(CollectiveEvidence evidence, StringBuilder text) {
    appendSides(evidence.sides(), "  ", text);
    if (!evidence.divergedAt().isEmpty()) {
      text.append("  ").append(CollectiveText.DIVERGENCE).append(":\n");
      appendSides(evidence.divergedAt(), "    ", text);
    }
  }

  private void appendSides(List<RankSide> sides, String indent, StringBuilder text) {
    List<RankSide> shown = CollectiveText.shown(sides);
    List<FrameRow> all = shown.stream().flatMap(side -> rows(side).stream()).toList();
    int leadWidth = all.stream().mapToInt(row -> row.lead.length()).max().orElse(0);
    int locationWidth = all.stream().mapToInt(row -> row.location.length()).max().orElse(0);
    for (RankSide side : shown) {
      String subject = CollectiveText.subject(side);
      text.append(indent)
          .append(RankRoles.isAtFault(side) ? terminal.error(subject) : terminal.strong(subject))
          .append(' ')
          .append(escape(CollectiveText.predicate(side)))
          .append('\n');
      for (FrameRow row : rows(side)) {
        text.append(indent)
            .append("  ")
            .append(row.lead)
            .repeat(' ', leadWidth - row.lead.length() + 1);
        text.append(terminal.location(row.location));
        if (!row.source.isEmpty()) {
          text.repeat(' ', locationWidth - row.location.length() + 3).append(row.source);
        }
        text.append('\n');
      }
    }
    CollectiveText.omitted(sides).ifPresent(rest -> text.append(indent).append(rest).append('\n'));
  }

  /** The program's own frames, and then the line of the library that made the call for it. */
  private List<FrameRow> rows(RankSide side) {
    CollectiveCall call = side.call();
    if (call.site().isEmpty() && hasTraceLines && !CollectiveText.hasLeft(side)) {
      return List.of(new FrameRow("at", cell(side.trace() + ":" + call.line()), ""));
    }
    SiteFrames frames = SiteFrames.of(call.site());
    var rows = new ArrayList<FrameRow>();
    for (String frame : frames.own().stream().limit(FindingText.MAX_FRAMES).toList()) {
      rows.add(row(rows.isEmpty() ? "at" : "called from", frame));
    }
    frames.library().stream().findFirst().ifPresent(frame -> rows.add(row("in library", frame)));
    return rows;
  }

  private FrameRow row(String lead, String frame) {
    return new FrameRow(
        lead, cell(SiteFrames.shortened(frame)), escape(sources.line(frame).orElse("")));
  }
}
