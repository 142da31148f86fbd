package dev.weir.report.page;

import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.numerics.ErrorMap;

/** Draws where in a tensor its mismatches lie. */
record HeatMap(Markup page, ErrorMap map) {
  private static final int SHADES = 4;
  private static final int LEFT = 76;
  private static final int TOP = 20;
  private static final int MAX_WIDTH = 860;
  private static final int MAX_HEIGHT = 384;
  private static final int LARGEST_CELL = 24;

  void draw() {
    int cell =
        Math.min(
            LARGEST_CELL, Math.min(MAX_WIDTH / map.gridWidth(), MAX_HEIGHT / map.gridHeight()));
    String caption =
        map.description()
            + (map.isCoarse() ? " A cell shows the worst of the elements that it covers." : "");
    page.element(
        "figure.heat",
        () -> {
          page.element(
              "div.scroll",
              () ->
                  page.element(
                      "svg",
                      () -> fill(cell),
                      "width",
                      LEFT + cell * map.gridWidth() + 48,
                      "height",
                      TOP + cell * map.gridHeight() + 8,
                      "role",
                      "img",
                      "aria-label",
                      caption));
          page.element("p.legend", this::legend);
          page.textElement("figcaption", caption);
        });
  }

  private void fill(int cell) {
    page.shape(
        "rect.shade0",
        "x",
        LEFT,
        "y",
        TOP,
        "width",
        cell * map.gridWidth(),
        "height",
        cell * map.gridHeight());
    for (int row = 0; row < map.gridHeight(); row++) {
      for (int from = 0, to = 1; from < map.gridWidth(); from = to++) {
        int shade = shade(row, from);
        while (to < map.gridWidth() && shade(row, to) == shade) {
          to++;
        }
        if (shade > 0) {
          page.shape(
              "rect.shade" + shade,
              "x",
              LEFT + cell * from,
              "y",
              TOP + cell * row,
              "width",
              cell * (to - from),
              "height",
              cell);
        }
      }
    }
    page.textElement("text", "0", "x", LEFT, "y", TOP - 6);
    page.textElement("text.end", "0", "x", LEFT - 6, "y", TOP + 10);
    if (map.columns() > 1) {
      page.textElement(
          cell * map.gridWidth() > 72 ? "text.end" : "text",
          String.valueOf(map.columns() - 1),
          "x",
          LEFT + cell * map.gridWidth(),
          "y",
          TOP - 6);
    }
    if (map.rows() > 1) {
      page.textElement(
          "text.end",
          String.valueOf(map.rows() - 1),
          "x",
          LEFT - 6,
          "y",
          TOP + cell * map.gridHeight());
    }
  }

  private void legend() {
    key(0, "within tolerance");
    for (int shade = 1; shade <= SHADES && map.largest() > 0; shade++) {
      key(shade, "error up to " + DiffMessages.number(map.largest() * shade / SHADES));
    }
    if (map.hasNonFinite()) {
      key(SHADES + 1, "NaN or infinity on one side");
    }
  }

  private void key(int shade, String meaning) {
    page.legendKey("shade" + shade, meaning);
  }

  private int shade(int row, int column) {
    double error = map.error(row, column);
    if (error == 0) {
      return 0;
    }
    return Double.isFinite(error)
        ? Math.clamp((long) Math.ceil(SHADES * (error / map.largest())), 1, SHADES)
        : SHADES + 1;
  }
}
