package dev.weir.dump.format;

import java.util.HashMap;
import java.util.Map;

/** Gives a name that is used again a counter: {@code x}, {@code x#2}, {@code x#3}. */
public final class UniqueNames {
  private final Map<String, Integer> uses = new HashMap<>();

  /** Makes one that has seen no name. */
  public UniqueNames() {}

  /** The name, or a form of it that has not been given yet. */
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
}
