package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.report.CollectiveText;
import dev.weir.report.page.CollectiveChart.Lane;
import dev.weir.report.page.CollectiveChart.Mark;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.sanitizer.collective.result.RankState;
import dev.weir.sanitizer.collective.result.Side;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Draws how far the ranks of one run came: a lane for each group of like ranks, with its last
 * collectives.
 *
 * @param sides those of all the findings, whose calls are marked where a lane has them
 */
record CollectiveSection(Markup page, CollectiveSummary summary, List<Side> sides) {
  private static final int MAX_LANES = 24;

  void draw() {
    page.element(
        "section.ranks",
        () -> {
          String ranks = Units.groupedCount(summary.rankCount(), "rank");
          page.textElement("h3", CollectiveText.coverage(List.of(summary)).orElse(ranks));
          List<RankLane> shown =
              summary.lanes().stream()
                  .sorted(Comparator.comparing(lane -> !lane.odd()))
                  .limit(MAX_LANES)
                  .toList();
          new CollectiveChart(page, shown.stream().map(this::lane).toList())
              .draw(
                  "Ranks that made the same calls share a lane, which ends with their last calls.");
          if (shown.size() < summary.lanes().size()) {
            page.textElement(
                "p.facts",
                "These are %s of %s, with the odd ones first. The JSON report has them all."
                    .formatted(shown.size(), Units.groupedCount(summary.lanes().size(), "lane")));
          }
        },
        "tabindex",
        -1);
  }

  private Lane lane(RankLane lane) {
    List<CollectiveCall> calls = lane.recent();
    long earlier = Math.max(0, lane.calls() - calls.size());
    Set<Integer> members = new HashSet<>(lane.ranks());
    List<RankState> states =
        summary.ranks().stream()
            .filter(each -> members.contains(each.rank()))
            .filter(each -> Objects.equals(each.world(), lane.world()))
            .toList();
    List<Integer> waitsFor =
        states.stream().flatMap(state -> state.waitsFor().stream()).distinct().toList();
    List<String> files = states.stream().map(RankState::trace).toList();
    for (Side side : sides.stream().filter(each -> files.contains(each.trace())).toList()) {
      for (int i = calls.size() - 1; i >= 0; i--) {
        if (isSame(calls.get(i), side.call())) {
          String note = SidesView.noteOf(side);
          return new Lane(lane.ranks(), earlier, calls, i, SidesView.markOf(side), note, waitsFor);
        }
      }
    }
    int last = Math.max(0, calls.size() - 1);
    if (!waitsFor.isEmpty()) {
      String note = "waiting for " + CollectiveText.ranks(waitsFor);
      return new Lane(lane.ranks(), earlier, calls, last, Mark.WAIT, note, waitsFor);
    }
    String note = lane.odd() ? "named in a finding" : endingOf(states);
    return new Lane(lane.ranks(), earlier, calls, last, Mark.NONE, note, List.of());
  }

  /** Like ranks make the same calls, but not at the same lines of their traces. */
  private static boolean isSame(CollectiveCall one, CollectiveCall other) {
    return one.seq() == other.seq()
        && one.group().equals(other.group())
        && one.name().equals(other.name())
        && one.site().equals(other.site());
  }

  /** How a lane's ranks ended, if they all ended in one way and that is worth saying. */
  private static String endingOf(List<RankState> states) {
    List<RankState.Status> statuses = states.stream().map(RankState::status).distinct().toList();
    if (statuses.size() != 1) {
      return "";
    }
    return switch (statuses.getFirst()) {
      case FAILED -> "failed";
      case KILLED -> "killed, or crashed";
      case CUT -> "the rest is lost";
      case RUNNING, LEFT, ENDED, SNAPSHOT -> "";
    };
  }
}
