package dev.weir.diff.source;

import dev.weir.dump.format.NameFilter;
import java.util.List;

/**
 * Applies {@code --only} and {@code --exclude} to something whose tensors are not known. Were
 * {@code a/b.h5} read, its tensors would be named {@code a/b} or {@code a/b/...}; so it is chosen
 * if a pattern could choose one of those.
 */
public record UnreadFilter(NameFilter names) {
  /** Whether it chooses something that goes by any of some names. */
  public boolean takes(List<String> aliases) {
    return aliases.stream().noneMatch(this::excludes)
        && (names.only().isEmpty() || aliases.stream().anyMatch(this::mayChoose));
  }

  private boolean excludes(String name) {
    var exclusions = new NameFilter(List.of(), names.excluded());
    var wholesale =
        new NameFilter(
            List.of(), names.excluded().stream().filter(each -> each.endsWith("*")).toList());
    return !exclusions.takes(name)
        || !exclusions.takes(stemOf(name))
        || !wholesale.takes(prefixOf(name));
  }

  private boolean mayChoose(String name) {
    var choices = new NameFilter(names.only(), List.of());
    String prefix = prefixOf(name);
    return choices.takes(name)
        || choices.takes(stemOf(name))
        || names.only().stream().anyMatch(pattern -> mayMatchUnder(pattern, prefix));
  }

  private static boolean mayMatchUnder(String pattern, String prefix) {
    int star = pattern.indexOf('*');
    return pattern.startsWith(prefix)
        || (star >= 0 && prefix.startsWith(pattern.substring(0, star)));
  }

  /** A part such as {@code (extra bytes)} could hold any tensor of the file that it lies in. */
  private static String prefixOf(String name) {
    int start = name.lastIndexOf('/') + 1;
    return name.startsWith("(", start) ? name.substring(0, start) : stemOf(name) + "/";
  }

  private static String stemOf(String name) {
    int start = name.lastIndexOf('/') + 1;
    int dot = name.lastIndexOf('.');
    return dot > start && !name.startsWith("(", start) ? name.substring(0, dot) : name;
  }
}
