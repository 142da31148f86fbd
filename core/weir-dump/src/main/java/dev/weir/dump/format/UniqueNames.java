package dev.weir.dump.format;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes names unique by adding a counter to repeats: {@code x}, {@code x#2}, {@code x#3}. */
public final class UniqueNames {
  private static final Pattern COUNTER = Pattern.compile("#([0-9]{1,9})");

  private final Map<String, Integer> uses = new HashMap<>();

  /** Creates an instance that has seen no names. */
  public UniqueNames() {}

  /** Returns the name, with a counter if it has been returned before. */
  public String unique(String name) {
    while (true) {
      int use = uses.merge(name, 1, Integer::sum);
      if (use == 1) {
        return name;
      }
      if (uses.putIfAbsent(name + "#" + use, 1) == null) {
        return name + "#" + use;
      }
    }
  }

  /** Which use of its name a unique name stands for: 2 for {@code x#2}, and 1 for {@code x}. */
  public static long counterOf(String name) {
    Matcher counter =
        COUNTER.matcher(name).region(Math.max(0, name.lastIndexOf('#')), name.length());
    return counter.matches() ? Long.parseLong(counter.group(1)) : 1;
  }

  /** The name as the program gave it: without a device's {@code @3} or a counter's {@code #2}. */
  public static String withoutSuffixes(String name) {
    return name.replaceFirst("(@[0-9]+)?(#[0-9]+)?$", "");
  }
}
