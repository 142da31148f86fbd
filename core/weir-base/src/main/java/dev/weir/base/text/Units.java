package dev.weir.base.text;

import java.util.Locale;

/** Formats counts and sizes for messages. */
public final class Units {
  private static final String BINARY_PREFIXES = "KMGTPE";

  private Units() {}

  /** A count with its noun, such as {@code 1 stream} or {@code 2000 streams}. */
  public static String count(long count, String noun) {
    return count + " " + plural(count, noun);
  }

  /** A count with a thousands separator and its noun, such as {@code 2,000 elements}. */
  public static String groupedCount(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s", count, plural(count, noun));
  }

  /** The noun alone, with an s unless the count is one. */
  public static String plural(long count, String noun) {
    return count == 1 ? noun : noun + "s";
  }

  /** A size to at most one decimal place, such as {@code 512 bytes} or {@code 1.5 MiB}. */
  public static String size(long bytes) {
    if (bytes < 1024) {
      return count(bytes, "byte");
    }
    int power = (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10;
    long tenths = Math.round(10 * Math.scalb((double) bytes, -10 * power));
    String number = tenths / 10 + (tenths % 10 == 0 ? "" : "." + tenths % 10);
    return number + " " + BINARY_PREFIXES.charAt(power - 1) + "iB";
  }
}
