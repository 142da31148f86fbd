package dev.weir.report.page;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.report.CollectiveText;
import dev.weir.report.Terminal;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Draws a lane for each group of like ranks, with its collectives in order. One call of each lane
 * lies in a common column, where it may be marked, and from which an arrow leads to each lane that
 * it waits for.
 */
final class CollectiveChart {
  /** How a lane's call in the common column stands out. */
  enum Mark {
    NONE(""),
    /** It is the odd call, or is part of a deadlock. */
    FAULT(".side"),
    /** It is the call that the odd ranks should have made. */
    EXPECTED(".expected"),
    /** It waits, through no fault of its own. */
    WAIT(".stalled");

    private final String classes;

    Mark(String classes) {
      this.classes = classes;
    }
  }

  /**
   * One lane.
   *
   * @param earlierCalls how many calls come before those that are drawn, or 0 if that is not known
   * @param focus the index of the call that lies in the common column, or the number of calls if
   *     the lane ends before that column
   * @param note what to say at the lane's end; may be empty
   */
  record Lane(
      List<Integer> ranks,
      long earlierCalls,
      List<CollectiveCall> calls,
      int focus,
      Mark mark,
      String note,
      List<Integer> waitsFor) {
    /** A copy that only counts the calls that lie further than this before the common column. */
    Lane withAtMostBefore(int count) {
      int dropped = Math.max(0, focus - count);
      List<CollectiveCall> kept = calls.subList(dropped, calls.size());
      return new Lane(ranks, earlierCalls + dropped, kept, focus - dropped, mark, note, waitsFor);
    }
  }

  // The style sheet gives the lanes' names the same height and offset.
  private static final int LANE = 52;
  private static final int TOP = 24;

  private static final int BOX = 38;
  private static final int SPACE = 10;
  private static final int TRACK = 9;
  private static final double CHAR = 7.3;
  private static final int MAX_LABEL = 18;
  private static final int MAX_MARKED_LABEL = 44;
  private static final int MAX_ARROWS_PER_LANE = 3;

  private final Markup page;
  private final List<Lane> lanes;
  private final int focusColumn;

  /** The left edge of each column, and last the place where one more would start. */
  private final double[] edges;

  CollectiveChart(Markup page, List<Lane> lanes) {
    this.page = page;
    this.lanes = lanes;
    focusColumn = lanes.stream().mapToInt(Lane::focus).max().orElse(0);
    int columns = lanes.stream().mapToInt(lane -> column(lane, lane.calls.size())).max().orElse(0);
    double[] widths = new double[columns];
    for (Lane lane : lanes) {
      for (int i = 0; i < lane.calls.size(); i++) {
        double width = Math.max(widthOf(label(lane, i)), widthOf(position(lane.calls.get(i))));
        widths[column(lane, i)] = Math.max(widths[column(lane, i)], width + 14);
      }
    }
    edges = new double[columns + 1];
    edges[0] = SPACE + lanes.stream().mapToDouble(lane -> widthOf(earlier(lane))).max().orElse(0);
    for (int i = 0; i < columns; i++) {
      edges[i + 1] = edges[i] + widths[i] + SPACE;
    }
  }

  void draw(String caption) {
    page.element(
        "figure.lanes.collectives",
        () -> {
          page.element(
              "div.frame",
              () -> {
                page.element("div.names", () -> lanes.forEach(this::drawName), "aria-hidden", true);
                page.element("div.scroll", this::drawPicture, "tabindex", -1);
              });
          page.textElement(
              "figcaption", caption + " Select a call for its details.", "aria-live", "polite");
        });
  }

  private void drawName(Lane lane) {
    String name = RankFormat.brief(lane.ranks);
    page.textElement(lane.mark == Mark.FAULT ? "div.odd" : "div", name, "title", name);
  }

  private void drawPicture() {
    int tracks = (int) lanes.stream().filter(lane -> !awaitedRows(lane).isEmpty()).count();
    double notesLeft = edges[edges.length - 1] + (tracks == 0 ? 0 : (tracks + 1) * TRACK + SPACE);
    double notesWidth = lanes.stream().mapToDouble(lane -> widthOf(lane.note)).max().orElse(0);
    page.element(
        "svg",
        () -> {
          int track = 0;
          for (int row = 0; row < lanes.size(); row++) {
            drawLine(row, notesLeft);
            track += drawWaits(row, track) ? 1 : 0;
          }
          boolean isTabStop = true;
          for (int row = 0; row < lanes.size(); row++) {
            Lane lane = lanes.get(row);
            for (int i = 0; i < lane.calls.size(); i++) {
              drawCall(row, i, isTabStop && i == Math.min(lane.focus, lane.calls.size() - 1));
            }
            isTabStop &= lane.calls.isEmpty();
          }
        },
        "width",
        notesLeft + notesWidth + SPACE,
        "height",
        TOP + LANE * lanes.size() + SPACE,
        "role",
        "group",
        "aria-label",
        "Collectives. The left and right arrow keys move between the calls.");
  }

  /** Draws a lane's line, and the texts at its two ends. */
  private void drawLine(int row, double notesLeft) {
    Lane lane = lanes.get(row);
    double y = middle(row);
    double start = edges[column(lane, 0)];
    page.shape("line.lane", "x1", start, "x2", right(lane), "y1", y, "y2", y);
    if (lane.earlierCalls > 0) {
      page.textElement("text.end", earlier(lane).strip(), "x", start - SPACE, "y", y + 4);
    }
    if (!lane.note.isEmpty()) {
      String tag = lane.mark == Mark.FAULT ? "text.missing" : "text";
      page.textElement(tag, lane.note, "x", notesLeft, "y", y + 4);
    }
  }

  /** Draws a lane's arrows, which share a vertical track. Returns whether it has any. */
  private boolean drawWaits(int row, int track) {
    Lane lane = lanes.get(row);
    String x = Markup.round(edges[edges.length - 1] + (track + 1) * TRACK);
    List<Integer> targets = awaitedRows(lane);
    for (int target : targets) {
      double tip = right(lanes.get(target)) + 2;
      // An arrow leaves above a lane's middle and arrives below it, so that two never overlap.
      String from = Markup.round(right(lane)) + " " + Markup.round(middle(row) - 8);
      String y = Markup.round(middle(target) + 8);
      page.shape("path.missing", "d", "M%sH%sV%sH%s".formatted(from, x, y, Markup.round(tip + 6)));
      page.shape("path.head.missing", "d", "M%s %sl7 -3.5v7Z".formatted(Markup.round(tip), y));
    }
    return !targets.isEmpty();
  }

  private void drawCall(int row, int index, boolean isTabStop) {
    Lane lane = lanes.get(row);
    CollectiveCall call = lane.calls.get(index);
    double left = edges[column(lane, index)];
    double width = edges[column(lane, index) + 1] - SPACE - left;
    double y = middle(row);
    page.element(
        "g.step" + (index == lane.focus ? lane.mark.classes : ""),
        () -> {
          page.textElement("title", details(lane, call));
          page.shape("rect", "x", left, "y", y - BOX / 2.0, "width", width, "height", BOX, "rx", 4);
          page.textElement("text", label(lane, index), "x", left + width / 2, "y", y - 3);
          page.textElement("text.position", position(call), "x", left + width / 2, "y", y + 12);
        },
        "tabindex",
        isTabStop ? 0 : -1,
        "role",
        "img");
  }

  private List<Integer> awaitedRows(Lane waiter) {
    return IntStream.range(0, lanes.size())
        .filter(row -> !lanes.get(row).equals(waiter))
        .filter(row -> !Collections.disjoint(waiter.waitsFor, lanes.get(row).ranks))
        .limit(waiter.mark == Mark.FAULT ? MAX_ARROWS_PER_LANE : 1)
        .boxed()
        .toList();
  }

  private int column(Lane lane, int index) {
    return focusColumn - lane.focus + index;
  }

  private double right(Lane lane) {
    return edges[column(lane, lane.calls.size())] - (lane.calls.isEmpty() ? 0 : SPACE);
  }

  private static double middle(int row) {
    return TOP + LANE * (row + 0.5);
  }

  private static String details(Lane lane, CollectiveCall call) {
    return RankFormat.brief(lane.ranks)
        + ": "
        + CollectiveText.call(call)
        + (call.site().isEmpty() ? "" : " \u00B7 " + Markup.truncate(call.site().getFirst(), 300));
  }

  /** Only a marked call has room for its arguments. */
  private static String label(Lane lane, int index) {
    CollectiveCall call = lane.calls.get(index);
    return index == lane.focus && lane.mark != Mark.NONE
        ? Markup.truncate(Terminal.escape(call.text()), MAX_MARKED_LABEL)
        : Markup.truncate(Terminal.escape(call.name()), MAX_LABEL);
  }

  /** Such as {@code default #7}. */
  private static String position(CollectiveCall call) {
    return Markup.truncate(Terminal.escape(call.group()), MAX_LABEL)
        + (call.seq() == 0 ? "" : " #" + call.seq());
  }

  private static String earlier(Lane lane) {
    return lane.earlierCalls == 0 ? "" : Units.groupedCount(lane.earlierCalls, "call") + "  ";
  }

  private static double widthOf(String text) {
    return Math.ceil(text.length() * CHAR);
  }
}
