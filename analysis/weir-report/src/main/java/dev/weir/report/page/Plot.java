package dev.weir.report.page;

/** The frame of a chart: it maps values to coordinates, and draws the axes. */
record Plot(Markup page, double left, double right, double bottom, double top) {
  private static final int WIDTH = 960;
  private static final int HEIGHT = 160;
  private static final int LEFT = 76;
  private static final int RIGHT = 16;
  private static final int ABOVE = 22;
  private static final int BELOW = 26;

  void draw(String description, Runnable body) {
    page.element(
        "div.scroll",
        () ->
            page.element(
                "svg.plot",
                body,
                "viewBox",
                "0 0 " + WIDTH + " " + HEIGHT,
                "role",
                "img",
                "aria-label",
                Markup.truncate(description, 400)));
  }

  double x(double value) {
    return LEFT + (WIDTH - LEFT - RIGHT) * (right == left ? 0.5 : (value - left) / (right - left));
  }

  double y(double value) {
    return HEIGHT
        - BELOW
        - (HEIGHT - ABOVE - BELOW) * (top == bottom ? 0 : (value - bottom) / (top - bottom));
  }

  void horizontalGridLine(double value, String label) {
    page.shape("line.grid", "x1", LEFT, "x2", WIDTH - RIGHT, "y1", y(value), "y2", y(value));
    page.textElement("text.end", label, "x", LEFT - 8, "y", y(value) + 4);
  }

  void verticalGridLine(double value, String label) {
    page.shape("line.grid", "x1", x(value), "x2", x(value), "y1", ABOVE, "y2", HEIGHT - BELOW + 4);
    page.textElement(
        value == right && right > left ? "text.end" : "text",
        label,
        "x",
        x(value),
        "y",
        HEIGHT - 6);
  }

  /** Rings one point, and names it above the chart. */
  void mark(double atX, double atY, String label) {
    page.shape("line.marked", "x1", x(atX), "x2", x(atX), "y1", ABOVE - 4, "y2", y(atY));
    page.shape("circle.marked", "cx", x(atX), "cy", y(atY), "r", 5);
    page.textElement(
        x(atX) > WIDTH / 2.0 ? "text.marked.end" : "text.marked",
        Markup.truncate(label, 60),
        "x",
        x(atX),
        "y",
        ABOVE - 9);
  }

  String point(double atX, double atY) {
    return Markup.round(x(atX)) + "," + Markup.round(y(atY));
  }
}
