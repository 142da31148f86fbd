package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.report.page.CollectiveChart.Lane;
import dev.weir.report.page.CollectiveChart.Mark;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Draws how far the ranks of one run came: a lane for each group of like ranks, with its last
 * collectives.
 *
 * @param sides those of all the findings, whose calls are marked where a lane has them
 */
record CollectiveSection(Markup page, CollectiveSummary summary, List<RankSide> sides) {
  private static final int MAX_LANES = 24;

  /** With more calls before the marked one, it would lie beyond the edge of the window. */
  private static final int MAX_BEFORE = 5;

  void draw() {
    List<Lane> lanes =
        summary.lanes().stream()
            .sorted(Comparator.comparing(lane -> !lane.odd()))
            .limit(MAX_LANES + 1)
            .flatMap(lane -> split(lane).stream())
            .map(lane -> lane.withAtMostBefore(MAX_BEFORE))
            .toList();
    page.element(
        "section.ranks",
        () -> {
          page.textElement(
              "h3",
              Units.groupedCount(summary.coverage().calls(), "call")
                  + " on "
                  + Units.groupedCount(summary.rankCount(), "rank"));
          new CollectiveChart(page, lanes.stream().limit(MAX_LANES).toList())
              .draw(
                  "Ranks that ran the same lines share a lane, which has the last calls of the first of them.");
          summary.ranks().stream()
              .findFirst()
              .ifPresent(
                  first ->
                      page.textElement(
                          "p.facts", "Rank " + first.rank() + " is in " + first.trace()));
          if (lanes.size() > MAX_LANES) {
            page.textElement(
                "p.facts",
                "These are the first %s lanes, with the odd ones first. The JSON report has them all."
                    .formatted(MAX_LANES));
          }
        },
        "tabindex",
        -1);
  }

  /** Ranks that ran the same lines may still be on different sides, by their arguments or waits. */
  private List<Lane> split(RankLane lane) {
    List<RankState> world =
        summary.ranks().stream()
            .filter(each -> Objects.equals(each.world(), lane.world()))
            .toList();
    Set<String> files = world.stream().map(RankState::trace).collect(Collectors.toSet());
    var rest = new LinkedHashSet<>(lane.ranks());
    var parts = new ArrayList<Lane>();
    for (RankSide side : sides) {
      int index = files.contains(side.trace()) ? indexOf(side, lane.recent()) : -1;
      List<Integer> ranks = side.ranks().stream().filter(rest::contains).toList();
      if (index >= 0 && !ranks.isEmpty()) {
        ranks.forEach(rest::remove);
        parts.add(marked(lane, ranks, index, side));
      }
    }
    List<RankState> others = world.stream().filter(each -> rest.contains(each.rank())).toList();
    if (!others.isEmpty()) {
      parts.add(unmarked(lane, others));
    }
    return parts;
  }

  private static Lane marked(RankLane lane, List<Integer> ranks, int index, RankSide side) {
    var calls = new ArrayList<>(lane.recent());
    if (index < calls.size()) {
      calls.remove(index);
    }
    calls.add(index, SidesView.markedCallOf(side));
    return new Lane(
        ranks,
        earlierCalls(lane),
        calls,
        index,
        SidesView.markOf(side),
        SidesView.noteOf(side),
        side.waitsFor());
  }

  private Lane unmarked(RankLane lane, List<RankState> states) {
    List<Integer> ranks = states.stream().map(RankState::rank).distinct().toList();
    List<Integer> waitsFor =
        states.stream().flatMap(state -> state.waitsFor().stream()).distinct().toList();
    // A rank that others wait for has yet to reach the column of their call.
    boolean isAwaited =
        waitsFor.isEmpty()
            && summary.ranks().stream()
                .anyMatch(each -> each.waitsFor().contains(ranks.getFirst()));
    String note;
    if (!waitsFor.isEmpty()) {
      note = SidesView.waitingFor(waitsFor);
    } else {
      note = lane.odd() ? "named in a finding" : endingOf(states);
    }
    return new Lane(
        ranks,
        earlierCalls(lane),
        lane.recent(),
        isAwaited ? lane.recent().size() : Math.max(0, lane.recent().size() - 1),
        waitsFor.isEmpty() ? Mark.NONE : Mark.WAIT,
        note,
        waitsFor);
  }

  private static long earlierCalls(RankLane lane) {
    return Math.max(0, lane.calls() - lane.recent().size());
  }

  /** Like ranks may make a call on different groups, and at different lines of their traces. */
  private static int indexOf(RankSide side, List<CollectiveCall> calls) {
    if (side.role() == RankSide.Role.ABSENT) {
      return calls.size();
    }
    CollectiveCall wanted = side.call();
    for (int index = calls.size() - 1; index >= 0; index--) {
      CollectiveCall call = calls.get(index);
      if (call.seq() == wanted.seq()
          && call.name().equals(wanted.name())
          && call.site().equals(wanted.site())) {
        return index;
      }
    }
    return -1;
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
