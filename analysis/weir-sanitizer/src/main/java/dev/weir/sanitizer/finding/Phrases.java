package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;

/** Formats the calls and names that findings mention. */
public final class Phrases {
  private static final int MAX_NAME_CHARS = 200;

  private Phrases() {}

  /** The subject of a sentence about a call: its command's name, or else a description. */
  public static String actor(Call call) {
    if (call.name() != null) {
      return "`" + brief(call.name()) + "`";
    }
    return call.stream() == null ? "the host" : "a command on " + brief(call.stream());
  }

  /** Where a call was made: its innermost frame, or else its line in the trace. */
  public static String where(Call call) {
    return call.site().isEmpty() ? "trace line " + call.line() : brief(call.site().getFirst());
  }

  /**
   * The innermost frame at which a call's stack differs from another's. This skips a helper
   * function through which both were made.
   */
  public static String whereStacksDiverge(Call call, Call other) {
    for (int i = 0; i < Math.min(call.site().size(), other.site().size()); i++) {
      if (!call.site().get(i).equals(other.site().get(i))) {
        return brief(call.site().get(i));
      }
    }
    return where(call);
  }

  /** A name, shortened if it is too long for a message. */
  public static String brief(String name) {
    return name.length() <= MAX_NAME_CHARS ? name : name.substring(0, MAX_NAME_CHARS) + "...";
  }

  /** The name that the user chose, without the {@code #2} that makes a repeated name unique. */
  static String withoutSerial(String id) {
    return withoutNumberAfter('#', id);
  }

  static String withoutLine(String frame) {
    return withoutNumberAfter(':', frame);
  }

  private static String withoutNumberAfter(char mark, String text) {
    int end = text.length();
    while (end > 0 && text.charAt(end - 1) >= '0' && text.charAt(end - 1) <= '9') {
      end--;
    }
    return end > 0 && end < text.length() && text.charAt(end - 1) == mark
        ? text.substring(0, end - 1)
        : text;
  }
}
