package dev.weir.diff.set;

import dev.weir.dump.settings.NameFilter;
import java.util.List;

/**
 * Applies {@code --only} and {@code --exclude} to input whose tensors are unknown. If {@code
 * a/b.engine} were read, its tensors would be named {@code a/b} or {@code a/b/...}, so the file is
 * accepted if the patterns could accept one of those names.
 */
public record UnreadFilter(NameFilter names) {
  /** Whether the filter accepts input that has any of these names. */
  public boolean accepts(List<String> aliases) {
    return aliases.stream().noneMatch(this::excludes)
        && (names.only().isEmpty() || aliases.stream().anyMatch(this::mayInclude));
  }

  private boolean excludes(String name) {
    var exclusions = new NameFilter(List.of(), names.excluded());
    var wholesale =
        new NameFilter(
            List.of(), names.excluded().stream().filter(each -> each.endsWith("*")).toList());
    return !exclusions.accepts(name)
        || !exclusions.accepts(stemOf(name))
        || !wholesale.accepts(prefixOf(name));
  }

  private boolean mayInclude(String name) {
    var choices = new NameFilter(names.only(), List.of());
    String prefix = prefixOf(name);
    return choices.accepts(name)
        || choices.accepts(stemOf(name))
        || names.only().stream().anyMatch(pattern -> mayMatchUnder(pattern, prefix));
  }

  private static boolean mayMatchUnder(String pattern, String prefix) {
    int star = pattern.indexOf('*');
    return pattern.startsWith(prefix)
        || (star >= 0 && prefix.startsWith(pattern.substring(0, star)));
  }

  /**
   * The prefix of the tensors that an input could hold. A range such as {@code (extra bytes)} could
   * hold any tensor of its file.
   */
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
