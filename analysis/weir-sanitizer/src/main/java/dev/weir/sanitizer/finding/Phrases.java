package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;

/** The phrases that messages share. */
public final class Phrases {
  private static final int MAX_NAME_CHARS = 200;

  private Phrases() {}

  /** Who made a call: its name, or else a description. */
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

  /** Where a call was made, past the frames of any helper through which the other was made too. */
  static String whereApart(Call call, Call other) {
    for (int i = 0; i < Math.min(call.site().size(), other.site().size()); i++) {
      if (!call.site().get(i).equals(other.site().get(i))) {
        return brief(call.site().get(i));
      }
    }
    return where(call);
  }

  /** A name cut to a length that fits a sentence. */
  public static String brief(String name) {
    return name.length() <= MAX_NAME_CHARS ? name : name.substring(0, MAX_NAME_CHARS) + "...";
  }

  /** The name that the user gave, without the {@code #2} that tells namesakes apart. */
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
