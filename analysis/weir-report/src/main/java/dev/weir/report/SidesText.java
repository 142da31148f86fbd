package dev.weir.report;

import static dev.weir.report.FindingText.cell;
import static dev.weir.report.Terminal.escape;

import dev.weir.results.check.RankRoles;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.List;

/**
 * Formats the sides of a finding about collectives: each one's ranks, call and source lines.
 *
 * @param hasTraceLines whether a call with no call stack can be shown by its line in its trace
 */
record SidesText(Terminal terminal, SourceLocator sources, boolean hasTraceLines) {
  private static final String CALLER = "called from";

  void append(CollectiveEvidence evidence, StringBuilder text) {
    appendSides(evidence.sides(), "  ", text);
    if (!evidence.parted().isEmpty()) {
      text.append("  ").append(CollectiveText.DIVERGENCE).append(":\n");
      appendSides(evidence.parted(), "    ", text);
    }
  }

  private void appendSides(List<RankSide> sides, String indent, StringBuilder text) {
    List<RankSide> shown = CollectiveText.shown(sides);
    List<List<String>> stacks = shown.stream().map(this::frames).toList();
    int leadWidth = stacks.stream().anyMatch(frames -> frames.size() > 1) ? CALLER.length() : 2;
    int frameWidth =
        stacks.stream().flatMap(List::stream).mapToInt(each -> cell(each).length()).max().orElse(0);
    for (RankSide side : shown) {
      String subject = CollectiveText.subject(side);
      text.append(indent)
          .append(RankRoles.isAtFault(side) ? terminal.error(subject) : terminal.strong(subject))
          .append(' ')
          .append(escape(CollectiveText.predicate(side)))
          .append('\n');
      String lead = "at";
      for (String frame : frames(side)) {
        text.append(indent).append("  ").append(lead).repeat(' ', leadWidth - lead.length() + 1);
        appendFrame(frame, frameWidth, text);
        lead = CALLER;
      }
    }
    CollectiveText.omitted(sides).ifPresent(rest -> text.append(indent).append(rest).append('\n'));
  }

  private void appendFrame(String frame, int width, StringBuilder text) {
    text.append(terminal.location(cell(frame)));
    sources
        .line(frame)
        .ifPresent(code -> text.repeat(' ', width - cell(frame).length() + 3).append(escape(code)));
    text.append('\n');
  }

  private List<String> frames(RankSide side) {
    if (side.call().site().isEmpty() && hasTraceLines && !CollectiveText.hasLeft(side)) {
      return List.of(side.trace() + ":" + side.call().line());
    }
    return side.call().site().stream().limit(FindingText.MAX_FRAMES).toList();
  }
}
