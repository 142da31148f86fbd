package dev.weir.report.page;

import dev.weir.base.rank.RankFormat;
import dev.weir.report.CollectiveText;
import dev.weir.report.SourceLocator;
import dev.weir.report.page.CollectiveChart.Lane;
import dev.weir.report.page.CollectiveChart.Mark;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.ArrayList;
import java.util.List;

/** Draws the sides of a finding about collectives: a lane for each, and then each one's source. */
record SidesView(Markup page, SourceLocator sources) {
  /** Stands where an absent rank's lane lacks the call that others wait in. */
  private static final CollectiveCall NOT_ENTERED =
      new CollectiveCall(0, "", 0, "not entered", "", List.of());

  void draw(CollectiveEvidence evidence) {
    if (evidence.sides().isEmpty()) {
      return;
    }
    List<Lane> lanes =
        CollectiveText.shown(evidence.sides()).stream().map(SidesView::lane).toList();
    new CollectiveChart(page, lanes)
        .draw("Each lane has the calls of ranks that agree, in order, around the marked call.");
    quote(evidence.sides());
    if (!evidence.divergedAt().isEmpty()) {
      page.textElement("p.cause", "Before that, " + CollectiveText.DIVERGENCE + ":");
      quote(evidence.divergedAt());
    }
  }

  /** How a side's call is marked, in its finding and among the run's lanes. */
  static Mark markOf(RankSide side) {
    return switch (side.role()) {
      case ODD, TIED, WAITING, ABSENT -> Mark.FAULT;
      case MAJORITY -> Mark.EXPECTED;
      case BEHIND -> Mark.WAIT;
    };
  }

  /** What stands at the end of a side's lane, so that its part is not told by colour alone. */
  static String noteOf(RankSide side) {
    return switch (side.role()) {
      case ODD -> "odd";
      case TIED -> "differs";
      case MAJORITY -> "expected";
      case WAITING, BEHIND -> waitingFor(side.waitsFor());
      case ABSENT -> "absent";
    };
  }

  static String waitingFor(List<Integer> ranks) {
    return ranks.isEmpty() ? "waiting" : "waiting for " + RankFormat.brief(ranks);
  }

  /** The call to mark for a side. That of an absent side comes after all its collectives. */
  static CollectiveCall markedCallOf(RankSide side) {
    return side.role() == RankSide.Role.ABSENT && !CollectiveText.hasLeft(side)
        ? NOT_ENTERED
        : side.call();
  }

  private static Lane lane(RankSide side) {
    var calls = new ArrayList<>(side.before());
    calls.add(side.call());
    if (!markedCallOf(side).equals(side.call())) {
      calls.add(markedCallOf(side));
    }
    int focus = calls.size() - 1;
    calls.addAll(side.after());
    return new Lane(side.ranks(), 0, calls, focus, markOf(side), noteOf(side), side.waitsFor());
  }

  private void quote(List<RankSide> sides) {
    var snippet = new SourceSnippet(page, sources);
    page.element(
        "div.sides",
        () ->
            CollectiveText.shown(sides)
                .forEach(
                    side ->
                        snippet.drawCollective(CollectiveText.sentence(side), side.call().site())));
    CollectiveText.omitted(sides).ifPresent(rest -> page.textElement("p.facts", "\u2026 " + rest));
  }
}
