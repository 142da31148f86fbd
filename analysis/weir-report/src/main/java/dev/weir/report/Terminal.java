package dev.weir.report;

/** Styles text for a terminal. It adds Weir's own colours, and escapes any control character. */
public record Terminal(boolean colour) {
  /** Escapes every character that could move the cursor or reorder the line. */
  public static String escape(String text) {
    var escaped = new StringBuilder(text.length());
    for (int at = 0; at < text.length(); ) {
      int c = text.codePointAt(at);
      at += Character.charCount(c);
      if (isUnsafe(c)) {
        escaped.append(c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\u%04x".formatted(c));
      } else {
        escaped.appendCodePoint(c);
      }
    }
    return escaped.toString();
  }

  private static boolean isUnsafe(int c) {
    boolean breaksOrReorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return Character.isISOControl(c)
        || breaksOrReorders
        || Character.getType(c) == Character.SURROGATE;
  }

  String error(String text) {
    return paint("1;31", text);
  }

  String warning(String text) {
    return paint("1;33", text);
  }

  String good(String text) {
    return paint("1;32", text);
  }

  String strong(String text) {
    return paint("1", text);
  }

  String location(String text) {
    return paint("36", text);
  }

  String faint(String text) {
    return paint("2", text);
  }

  private String paint(String style, String text) {
    return colour ? "\033[" + style + "m" + escape(text) + "\033[0m" : escape(text);
  }
}
