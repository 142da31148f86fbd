package dev.weir.intercept.opencl.kernelargs;

import dev.weir.base.file.RuleFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * The access modes that the user states for kernels' arguments with {@code --kernel-args}, one to a
 * line. A later line wins.
 *
 * <pre>
 * blur  *    read
 * blur  out  write
 * </pre>
 */
public final class ArgumentOverrides {
  private record OverrideRule(String location, String kernel, String argument, AccessMode mode) {}

  private final List<OverrideRule> rules = new ArrayList<>();
  private final Set<OverrideRule> used = new HashSet<>();
  private final Set<String> launched = new HashSet<>();

  ArgumentOverrides() {}

  /**
   * Reads files in order.
   *
   * @throws IOException naming the file, the line and the cause, if one is malformed
   */
  public static ArgumentOverrides read(List<Path> files) throws IOException {
    var overrides = new ArgumentOverrides();
    try {
      for (Path file : files) {
        RuleFile.forEachLine(RuleFile.read(file), file.toString(), overrides::parse);
      }
    } catch (IllegalArgumentException malformed) {
      throw new IOException(malformed.getMessage(), malformed);
    }
    return overrides;
  }

  void apply(String kernel, List<KernelParameter> parameters) {
    launched.add(kernel);
    for (OverrideRule rule : rules) {
      for (int i = 0; i < parameters.size() && rule.kernel.equals(kernel); i++) {
        KernelParameter parameter = parameters.get(i);
        if (List.of("*", parameter.name(), Integer.toString(i)).contains(rule.argument)) {
          used.add(rule);
          parameters.set(i, parameter.withMode(rule.mode));
        }
      }
    }
  }

  List<String> unused() {
    return rules.stream()
        .filter(rule -> !used.contains(rule))
        .map(
            rule ->
                rule.location
                    + (launched.contains(rule.kernel)
                        ? ": `%s` has no argument known as `%s`; its position, from 0, always works"
                            .formatted(rule.kernel, rule.argument)
                        : ": no kernel named `%s` was launched".formatted(rule.kernel)))
        .toList();
  }

  private void parse(String line, String location) {
    String text = line.replaceFirst("#.*", "").replaceAll("[\\s\\p{Z}]+", " ").strip();
    if (text.isEmpty()) {
      return;
    }
    String[] words = text.split(" ", -1);
    if (words.length != 3
        || !words[0].matches("[\\p{L}\\w$.]+")
        || !words[1].matches("[\\p{L}\\w$]+|\\*")) {
      throw new IllegalArgumentException(
          "expected a kernel's name, an argument's name or position or *, and an access mode, as in `blur input read`");
    }
    AccessMode mode =
        switch (words[2].toLowerCase(Locale.ROOT)) {
          case "read" -> AccessMode.READ;
          case "write", "read-write" -> AccessMode.WRITE;
          case "none" -> AccessMode.NONE;
          default ->
              throw new IllegalArgumentException(
                  "`" + words[2] + "` is not an access mode; use read, write, read-write or none");
        };
    rules.add(new OverrideRule(location, words[0], words[1], mode));
  }
}
