package dev.weir.runtime.failure;

import java.util.Locale;

/** Numbers as messages give them. */
public final class Words {
  private Words() {}

  /** A count with its noun, such as {@code 1 stream} or {@code 2 streams}. */
  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  /** A size, such as {@code 1.5 MiB}. */
  public static String size(long bytes) {
    if (bytes < 1_024) {
      return bytes + " B";
    }
    int unit = (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10;
    String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (10 * unit)));
    return number.replace(".0", "") + " " + "KMGTPE".charAt(unit - 1) + "iB";
  }
}
