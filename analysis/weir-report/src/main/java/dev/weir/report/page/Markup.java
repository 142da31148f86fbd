package dev.weir.report.page;

import dev.weir.report.Terminal;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Builds HTML and SVG. Tags and attributes' names are Weir's own, and every text and value is
 * escaped, so nothing from a trace can become markup.
 */
final class Markup {
  private static final int MAX_CHARS = 2_000;
  private static final Pattern QUOTED = Pattern.compile("(?<![\\w`])`([^`]+)`(?![\\w`])");

  private final StringBuilder out = new StringBuilder();

  /**
   * An element around whatever {@code body} adds.
   *
   * @param tag its name, and its classes after dots
   * @param attributes names and values in turn
   */
  void element(String tag, Runnable body, Object... attributes) {
    String[] parts = tag.split("\\.", 2);
    out.append('<').append(parts[0]);
    if (parts.length > 1) {
      out.append(" class=\"").append(parts[1].replace('.', ' ')).append('"');
    }
    for (int i = 0; i < attributes.length; i += 2) {
      Object value = attributes[i + 1];
      out.append(' ').append(attributes[i]).append("=\"");
      text(value instanceof Double number ? round(number) : value.toString());
      out.append('"');
    }
    out.append('>');
    body.run();
    out.append("</").append(parts[0]).append('>');
  }

  /** An element that holds a text. */
  void textElement(String tag, String text, Object... attributes) {
    element(tag, () -> text(truncate(text, MAX_CHARS)), attributes);
  }

  /** An element that holds several lines of text. */
  void lines(String tag, List<String> lines) {
    element(
        tag,
        () -> {
          for (String line : lines) {
            text(truncate(line, MAX_CHARS));
            out.append('\n');
          }
        });
  }

  /** An element that holds nothing, such as a shape. */
  void shape(String tag, Object... attributes) {
    element(tag, () -> {}, attributes);
  }

  /** An element that holds a sentence of Weir's, in which backticks mark names. */
  void sentence(String tag, String sentence, Object... attributes) {
    element(tag, () -> sentence(sentence), attributes);
  }

  void sentence(String sentence) {
    String text = truncate(sentence, MAX_CHARS);
    int at = 0;
    for (MatchResult name : QUOTED.matcher(text).results().toList()) {
      text(text.substring(at, name.start()));
      textElement("code", name.group(1));
      at = name.end();
    }
    text(text.substring(at));
  }

  void text(String text) {
    for (char c : Terminal.escape(text).toCharArray()) {
      switch (c) {
        case '<' -> out.append("&lt;");
        case '>' -> out.append("&gt;");
        case '&' -> out.append("&amp;");
        case '"' -> out.append("&quot;");
        case '\'' -> out.append("&#39;");
        default -> out.append(c);
      }
    }
  }

  /** A section that links and the keys can reach. */
  void section(String tag, String id, Runnable body) {
    element(tag, body, "id", id, "tabindex", -1);
  }

  /** One entry of a legend: a swatch with some classes, and what it means. */
  void legendKey(String classes, String meaning) {
    element(
        "span",
        () -> {
          shape("i." + classes);
          text(meaning);
        });
  }

  /** A table that scrolls sideways where it must. */
  void table(String label, List<String> head, List<List<String>> rows) {
    element(
        "div.scroll",
        () ->
            element(
                "table",
                () -> {
                  element(
                      "tr", () -> head.forEach(cell -> textElement("th", cell, "scope", "col")));
                  rows.forEach(
                      row -> element("tr", () -> row.forEach(cell -> textElement("td", cell))));
                }),
        "tabindex",
        0,
        "role",
        "region",
        "aria-label",
        label);
  }

  /** Only for the page's own style and script. */
  void raw(String markup) {
    out.append(markup);
  }

  static String truncate(String text, int maxChars) {
    return text.length() <= maxChars
        ? text
        : text.substring(0, text.offsetByCodePoints(maxChars, -1)) + "\u2026";
  }

  /** A coordinate, to a tenth. */
  static String round(double value) {
    long tenths = Math.round(value * 10);
    return tenths % 10 == 0 ? Long.toString(tenths / 10) : Double.toString(tenths / 10.0);
  }

  @Override
  public String toString() {
    return out.toString();
  }
}
