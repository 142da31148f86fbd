package dev.weir.base.text;

import java.util.List;

/**
 * A pattern with {@code *} wildcards, stored as the literal {@code parts} between them. So {@code
 * a*b*} has the parts "a", "b" and "".
 */
public record Glob(List<String> parts) {
  /** Whether it matches all of {@code text} from {@code start} on. */
  public boolean matches(String text, int start) {
    String head = parts.getFirst();
    if (!text.startsWith(head, start)) {
      return false;
    }
    int at = start + head.length();
    if (parts.size() == 1) {
      return at == text.length();
    }
    for (String part : parts.subList(1, parts.size() - 1)) {
      int found = text.indexOf(part, at);
      if (found < 0) {
        return false;
      }
      at = found + part.length();
    }
    String tail = parts.getLast();
    return text.length() - tail.length() >= at && text.endsWith(tail);
  }
}
