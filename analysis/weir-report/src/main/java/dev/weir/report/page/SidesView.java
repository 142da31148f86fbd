package dev.weir.report.page;

import dev.weir.report.CollectiveText;
import dev.weir.report.SourceLocator;
import dev.weir.report.page.CollectiveChart.Lane;
import dev.weir.report.page.CollectiveChart.Mark;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.Side;
import java.util.ArrayList;
import java.util.List;

/** Draws the sides of a finding about collectives: a lane for each, and then each one's source. */
record SidesView(Markup page, SourceLocator sources) {
  void draw(CollectiveEvidence evidence) {
    if (evidence.sides().isEmpty()) {
      return;
    }
    List<Lane> lanes =
        CollectiveText.shown(evidence.sides()).stream().map(SidesView::lane).toList();
    new CollectiveChart(page, lanes)
        .draw("Each lane has the calls of ranks that agree, in order, around the marked call.");
    quote(evidence.sides());
    if (!evidence.parted().isEmpty()) {
      page.textElement("p.cause", "Before that, " + CollectiveText.DIVERGENCE + ":");
      quote(evidence.parted());
    }
  }

  /** How a side's call is marked, in its finding and among the run's lanes. */
  static Mark markOf(Side side) {
    return switch (side.role()) {
      case ODD, TIED, WAITING, ABSENT -> Mark.FAULT;
      case MAJORITY -> Mark.EXPECTED;
      case BEHIND -> Mark.WAIT;
    };
  }

  /** What stands at the end of a side's lane, so that its part is not told by colour alone. */
  static String noteOf(Side side) {
    return switch (side.role()) {
      case ODD -> "odd";
      case TIED -> "differs";
      case MAJORITY -> "expected";
      case WAITING, BEHIND -> CollectiveText.waitOf(side);
      case ABSENT -> "absent";
    };
  }

  private static Lane lane(Side side) {
    var calls = new ArrayList<>(side.before());
    calls.add(side.call());
    calls.addAll(side.after());
    return new Lane(
        side.ranks(), 0, calls, side.before().size(), markOf(side), noteOf(side), side.waitsFor());
  }

  private void quote(List<Side> sides) {
    var snippet = new SourceSnippet(page, sources);
    page.element(
        "div.sides",
        () ->
            CollectiveText.shown(sides)
                .forEach(
                    side -> snippet.draw(CollectiveText.sentence(side), side.call().site(), "")));
    CollectiveText.omitted(sides).ifPresent(rest -> page.textElement("p.facts", "\u2026 " + rest));
  }
}
