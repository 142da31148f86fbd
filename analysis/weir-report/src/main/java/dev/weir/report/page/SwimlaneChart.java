package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.report.Terminal;
import dev.weir.report.timeline.TimelineEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Draws some events of a trace: a lane for each stream, a column for each event, and each wait as
 * an arrow. A finding's two sides are marked, with the arrow that is missing between them.
 */
final class SwimlaneChart {
  private static final int LANE = 52;
  private static final int TOP = 24;
  private static final int BOX = 24;
  private static final int SPACE = 12;
  private static final int DOT = 10;
  private static final int GAP = 96;
  private static final double CHAR = 7.3;
  private static final int MAX_LABEL = 20;

  /** A wait for many streams brings in at most this many lanes that have no event here. */
  private static final int MAX_LANES = 24;

  /** Arrows that leave one lane use this many heights in turn, so that they do not overlap. */
  private static final int TRACKS = 3;

  private record EventBox(TimelineEvent item, double left, double right, double middle) {}

  private final Markup page;
  private final List<TimelineEvent> items;
  private final @Nullable TimelineEvent earlier;
  private final @Nullable TimelineEvent later;
  private final List<Optional<String>> lanes = new ArrayList<>();
  private final NavigableMap<Long, EventBox> boxes = new TreeMap<>();
  private final double width;

  /** How many arrows have left each lane. */
  private final int[] arrows;

  SwimlaneChart(
      Markup page,
      List<TimelineEvent> items,
      @Nullable TimelineEvent earlier,
      @Nullable TimelineEvent later) {
    this.page = page;
    this.items = items;
    this.earlier = earlier;
    this.later = later;
    var named = new LinkedHashSet<Optional<String>>();
    items.forEach(item -> named.add(Optional.ofNullable(item.lane())));
    for (TimelineEvent item : items) {
      item.awaited().stream()
          .filter(_ -> named.size() < MAX_LANES)
          .forEach(position -> named.add(Optional.of(position.lane())));
    }
    named.stream().sorted(Comparator.comparing(Optional::isPresent)).forEach(lanes::add);
    arrows = new int[lanes.size()];
    double x = 0;
    long next = 0;
    for (TimelineEvent item : items) {
      x += item.index() > next ? GAP : SPACE;
      double wide = isDot(item) ? DOT : Math.ceil(label(item).length() * CHAR) + 14;
      boxes.put(item.index(), new EventBox(item, x, x + wide, middle(item.lane())));
      x += wide;
      next = item.index() + 1;
    }
    width = x + 2 * SPACE;
  }

  /** Labels the arrow between the two sides with {@code missing}, or with null draws none. */
  void draw(@Nullable String missing) {
    int height = TOP + LANE * lanes.size();
    page.element(
        "figure.lanes",
        () -> {
          page.element(
              "div.frame",
              () -> {
                page.element("div.names", () -> lanes.forEach(this::name), "aria-hidden", true);
                page.element(
                    "div.scroll",
                    () ->
                        page.element(
                            "svg",
                            () -> {
                              lanes.forEach(
                                  lane ->
                                      page.shape(
                                          "line.lane",
                                          "x1",
                                          0,
                                          "x2",
                                          "100%",
                                          "y1",
                                          middle(lane.orElse(null)),
                                          "y2",
                                          middle(lane.orElse(null))));
                              drawGaps(height);
                              boxes.values().forEach(this::drawWaits);
                              boxes.values().forEach(this::drawEvent);
                              if (missing != null && earlier != null && later != null) {
                                drawMissing(boxOf(earlier), boxOf(later), missing);
                              }
                            },
                            "width",
                            width,
                            "height",
                            height,
                            "role",
                            "group",
                            "aria-label",
                            "Timeline. The left and right arrow keys move between its steps."),
                    "tabindex",
                    -1);
              });
          page.textElement(
              "figcaption",
              "Calls in the order in which they were made: a dot is a wait, and a square an allocation or a free. Select one for its details.",
              "aria-live",
              "polite");
        });
  }

  private void name(Optional<String> lane) {
    page.element(
        "div",
        () ->
            page.textElement(
                lane.isEmpty() ? "em" : "span",
                lane.orElse("host"),
                "title",
                Markup.truncate(lane.orElse("host"), 200)));
  }

  private void drawGaps(int height) {
    long next = 0;
    for (EventBox box : boxes.values()) {
      long skipped = box.item.index() - next;
      if (skipped > 0) {
        page.shape(
            "rect.gap",
            "x",
            box.left - GAP + SPACE,
            "y",
            TOP - 4,
            "width",
            GAP - 2 * SPACE,
            "height",
            height - TOP);
        page.textElement(
            "text.note",
            Units.groupedCount(skipped, "call"),
            "x",
            box.left - GAP / 2.0,
            "y",
            TOP - 9);
      }
      next = box.item.index() + 1;
    }
  }

  /** An arrow from an event that is not shown starts in the gap where that lies. */
  private void drawWaits(EventBox box) {
    for (TimelineEvent.LanePosition position : box.item.awaited()) {
      EventBox from = boxes.get(position.index());
      if (lanes.contains(Optional.of(position.lane())) && position.index() >= 0) {
        double x =
            from != null
                ? from.right
                : Objects.requireNonNull(boxes.ceilingEntry(position.index())).getValue().left
                    - GAP / 2.0;
        arrow("wait", x, middle(position.lane()), box);
      }
    }
  }

  private void drawMissing(EventBox from, EventBox to, String label) {
    arrow("missing", from.right, from.middle, to);
    boolean down = from.middle < to.middle;
    double y =
        from.middle == to.middle
            ? to.middle - BOX + 2
            : to.middle + (down ? -BOX / 2.0 - 8 : BOX / 2.0 + 16);
    page.textElement("text.missing", label, "x", (to.left + to.right) / 2 + 8, "y", y);
  }

  /** It leaves along its lane and turns into the top or the bottom of its target. */
  private void arrow(String cssClass, double x, double y, EventBox to) {
    double centre = (to.left + to.right) / 2;
    double half = (isDot(to.item) ? DOT : BOX) / 2.0;
    int direction = y > to.middle ? -1 : 1;
    double tip = to.middle - direction * (half + 1);
    double base = tip - direction * 6;
    boolean level = y == to.middle;
    double bend = Math.min(10, Math.max(0, centre - x));
    double run =
        level
            ? tip - 9
            : y
                + direction
                    * (BOX / 2.0
                        + (cssClass.equals("wait") ? 4 + 4 * (arrows[lane(y)]++ % TRACKS) : 9));
    page.shape(
        "path." + cssClass,
        "d",
        path("M", x, y)
            + path("Q", x + Math.min(6, bend), y, x + Math.min(6, bend), run)
            + path("L", centre, run)
            + path("L", centre, base));
    page.shape(
        "path.head." + cssClass,
        "d",
        path("M", centre, tip)
            + path("L", centre - 3.5, base)
            + path("L", centre + 3.5, base)
            + "Z");
  }

  private void drawEvent(EventBox box) {
    TimelineEvent item = box.item;
    boolean side = item.equals(earlier) || item.equals(later);
    boolean first = item.index() == (later == null ? items.getFirst() : later).index();
    String detail = detail(item);
    page.element(
        "g.step." + item.category().name().toLowerCase(Locale.ROOT) + (side ? ".side" : ""),
        () -> {
          page.textElement("title", detail);
          if (isDot(item)) {
            page.shape(
                "rect",
                "x",
                box.left,
                "y",
                box.middle - DOT / 2.0,
                "width",
                DOT,
                "height",
                DOT,
                "rx",
                item.category() == TimelineEvent.Category.WAIT ? DOT / 2 : 1);
          } else {
            page.shape(
                "rect",
                "x",
                box.left,
                "y",
                box.middle - BOX / 2.0,
                "width",
                box.right - box.left,
                "height",
                BOX,
                "rx",
                4);
            page.textElement(
                "text", label(item), "x", (box.left + box.right) / 2, "y", box.middle + 4);
          }
        },
        "tabindex",
        first ? 0 : -1,
        "role",
        "img");
  }

  private static String detail(TimelineEvent item) {
    List<String> site = item.traceEvent().origin().site();
    return Stream.of(
            item.name() + (item.lane() == null ? " on the host" : " on stream " + item.lane()),
            item.accesses(),
            site.isEmpty() ? "" : site.getFirst(),
            "trace line " + item.line())
        .filter(part -> !part.isEmpty())
        .map(part -> Markup.truncate(part, 300))
        .collect(Collectors.joining(" \u00B7 "));
  }

  private boolean isDot(TimelineEvent item) {
    return item.category() != TimelineEvent.Category.WORK
        && !item.equals(earlier)
        && !item.equals(later);
  }

  private static String label(TimelineEvent item) {
    return Markup.truncate(Terminal.escape(item.name().replaceFirst("^clEnqueue", "")), MAX_LABEL);
  }

  private EventBox boxOf(TimelineEvent item) {
    return Objects.requireNonNull(boxes.get(item.index()));
  }

  private double middle(@Nullable String lane) {
    return TOP + LANE * (lanes.indexOf(Optional.ofNullable(lane)) + 0.5);
  }

  private static int lane(double middle) {
    return (int) ((middle - TOP) / LANE);
  }

  private static String path(String command, double... numbers) {
    return Arrays.stream(numbers)
        .mapToObj(Markup::round)
        .collect(Collectors.joining(" ", command, ""));
  }
}
