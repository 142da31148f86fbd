package dev.weir.sanitizer.finding;

import dev.weir.base.text.Glob;
import java.util.ArrayList;
import java.util.List;

/** Reads the {@code key=value} terms of one rule, and writes a value so that it reads back. */
final class RuleLexer {
  private final String line;
  private int position;

  RuleLexer(String line) {
    this.line = line;
  }

  /** Control characters become {@code *}, since a rule must stay on one line. */
  static String quote(String value) {
    String escaped = value.replaceAll("[\\\\\"*]", "\\\\$0").replaceAll("\\p{Cc}", "*");
    boolean plain = !value.isEmpty() && value.chars().noneMatch(RuleLexer::isSpace);
    return plain ? escaped : '"' + escaped + '"';
  }

  boolean hasNext() {
    while (position < line.length() && isSpace(line.charAt(position))) {
      position++;
    }
    return position < line.length() && line.charAt(position) != '#';
  }

  String key() {
    int start = position;
    while (position < line.length()
        && line.charAt(position) != '='
        && !isSpace(line.charAt(position))) {
      position++;
    }
    String key = line.substring(start, position++);
    if (position >= line.length()
        || line.charAt(position - 1) != '='
        || isSpace(line.charAt(position))) {
      throw new IllegalArgumentException(
          "`"
              + Phrases.brief(key)
              + "` needs `=` and a value, with no space between, as in kind=race site=Main.java:12");
    }
    return key;
  }

  Glob value() {
    var parts = new ArrayList<String>();
    var part = new StringBuilder();
    boolean quoted = false;
    while (position < line.length() && (quoted || !isSpace(line.charAt(position)))) {
      char c = line.charAt(position++);
      if (c == '\\' && position < line.length() && "\\\"*".indexOf(line.charAt(position)) >= 0) {
        part.append(line.charAt(position++));
      } else if (c == '"') {
        quoted = !quoted;
      } else if (c == '*') {
        parts.add(part.toString());
        part.setLength(0);
      } else {
        part.append(c);
      }
    }
    if (quoted) {
      throw new IllegalArgumentException("a quotation mark is never closed");
    }
    parts.add(part.toString());
    return new Glob(List.copyOf(parts));
  }

  private static boolean isSpace(int c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c);
  }
}
