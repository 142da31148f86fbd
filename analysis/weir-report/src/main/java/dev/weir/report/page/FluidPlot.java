package dev.weir.report.page;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * The frame of a chart that is as wide as its window. Horizontal positions are shares of the width,
 * from 0 to 1, so that text and points keep their size on a phone. Vertical ones are pixels.
 */
record FluidPlot(Markup page, int height) {
  static final int BAND_HEIGHT = 18;

  /** The width of the coordinates in which lines are drawn before they are stretched. */
  private static final int UNITS = 1_000;

  private static final int WIDE_PIXELS = 1_050;
  private static final int NARROW_PIXELS = 290;
  private static final double CHARACTER_PIXELS = 6.7;
  private static final int LABEL_INSET = 3;

  void draw(String description, Runnable body) {
    page.element(
        "div.fluid",
        () ->
            page.element(
                "svg",
                body,
                "width",
                "100%",
                "height",
                height,
                "role",
                "group",
                "aria-label",
                Markup.truncate(description, 400)));
  }

  void gridLine(double y, String label) {
    page.shape("line.grid", "x1", 0, "x2", "100%", "y1", y, "y2", y);
    page.textElement("text.end", label, "x", -6, "y", y + 4);
  }

  void column(String tag, double from, double to, double top, double bottom) {
    page.shape(
        tag, "x", percent(from), "width", percent(to - from), "y", top, "height", bottom - top);
  }

  /** A strip with the longest of its labels that fits, on a wide screen and on a narrow one. */
  void band(String classes, double from, double to, double top, String title, List<String> labels) {
    Optional<String> wide = fitting(labels, (to - from) * WIDE_PIXELS);
    Optional<String> narrow = fitting(labels, (to - from) * NARROW_PIXELS);
    // A nested svg clips its label in a window of any other width.
    page.element(
        "svg.band." + classes,
        () -> {
          page.textElement("title", Markup.truncate(title, 200));
          page.shape("rect", "width", "100%", "height", BAND_HEIGHT);
          wide.ifPresent(label -> bandLabel(wide.equals(narrow) ? "text" : "text.wide", label));
          narrow
              .filter(_ -> !wide.equals(narrow))
              .ifPresent(label -> bandLabel("text.narrow", label));
        },
        "x",
        percent(from),
        "width",
        percent(to - from),
        "y",
        top,
        "height",
        BAND_HEIGHT);
  }

  /** A polyline or a polygon through points that {@link #point} made. */
  void line(String tag, List<String> points) {
    page.element(
        "svg",
        () -> page.shape(tag + ".stretched", "points", String.join(" ", points)),
        "viewBox",
        "0 0 " + UNITS + " " + height,
        "preserveAspectRatio",
        "none",
        "height",
        height);
  }

  /**
   * A point that the keys can reach. Its title replaces the figure's caption while it has focus.
   */
  void dot(String classes, double x, double y, String title, boolean isTabStop) {
    page.element(
        "circle.step." + classes,
        () -> page.textElement("title", Markup.truncate(title, 240)),
        "cx",
        percent(x),
        "cy",
        y,
        "r",
        2.5,
        "tabindex",
        isTabStop ? 0 : -1);
  }

  /** Rings one point, and names it at the top. */
  void mark(double x, double y, String label) {
    rule(x, y - 6, label);
    page.shape("circle.marked", "cx", percent(x), "cy", y, "r", 6);
  }

  /** A vertical line that is named at the top. */
  void rule(double x, double bottom, String label) {
    page.shape("line.marked", "x1", percent(x), "x2", percent(x), "y1", 4, "y2", bottom);
    boolean toTheLeft = x > 0.5;
    page.textElement(
        toTheLeft ? "text.marked.end" : "text.marked",
        label,
        "x",
        percent(x),
        "dx",
        toTheLeft ? -5 : 5,
        "y",
        12);
  }

  static String point(double x, double y) {
    return Markup.round(x * UNITS) + "," + Markup.round(y);
  }

  static String percent(double share) {
    return String.format(Locale.ROOT, "%.2f%%", 100 * share);
  }

  private void bandLabel(String tag, String label) {
    page.textElement(tag, label, "x", LABEL_INSET, "y", BAND_HEIGHT - 5);
  }

  private static Optional<String> fitting(List<String> labels, double pixels) {
    return labels.stream()
        .filter(label -> label.length() * CHARACTER_PIXELS + LABEL_INSET <= pixels)
        .findFirst();
  }
}
