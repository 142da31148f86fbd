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
 * What the user says that kernels do with their arguments, one to a line. A later line wins.
 *
 * <pre>
 * blur  *    read
 * blur  out  write
 * </pre>
 */
public final class ArgumentOverrides {
  private record Statement(String place, String kernel, String argument, AccessMode direction) {}

  private final List<Statement> statements = new ArrayList<>();
  private final Set<Statement> used = new HashSet<>();
  private final Set<String> launched = new HashSet<>();

  /** Starts with none. */
  public ArgumentOverrides() {}

  /**
   * Reads files in order.
   *
   * @throws IOException naming the file, the line and the cause, if one is malformed
   */
  public static ArgumentOverrides read(List<Path> files) throws IOException {
    var overrides = new ArgumentOverrides();
    try {
      for (Path file : files) {
        overrides.read(file);
      }
    } catch (IllegalArgumentException malformed) {
      throw new IOException(malformed.getMessage(), malformed);
    }
    return overrides;
  }

  /**
   * Adds a file's.
   *
   * @throws IllegalArgumentException naming the file, the line and the cause, if one is broken
   */
  public void read(Path file) throws IOException {
    RuleFile.forEachLine(RuleFile.read(file), file.toString(), this::parse);
  }

  void apply(String kernel, List<Parameter> parameters) {
    launched.add(kernel);
    for (Statement statement : statements) {
      for (int i = 0; i < parameters.size() && statement.kernel.equals(kernel); i++) {
        Parameter parameter = parameters.get(i);
        if (List.of("*", parameter.name(), Integer.toString(i)).contains(statement.argument)) {
          used.add(statement);
          parameters.set(i, parameter.stated(statement.direction));
        }
      }
    }
  }

  List<String> unused() {
    return statements.stream()
        .filter(statement -> !used.contains(statement))
        .map(
            statement ->
                statement.place
                    + (launched.contains(statement.kernel)
                        ? ": `%s` has no argument known as `%s`; its position, from 0, always works"
                            .formatted(statement.kernel, statement.argument)
                        : ": no kernel named `%s` was launched".formatted(statement.kernel)))
        .toList();
  }

  private void parse(String line, String place) {
    String text = line.replaceFirst("#.*", "").replaceAll("[\\s\\p{Z}]+", " ").strip();
    if (text.isEmpty()) {
      return;
    }
    String[] words = text.split(" ", -1);
    if (words.length != 3
        || !words[0].matches("[\\p{L}\\w$.]+")
        || !words[1].matches("[\\p{L}\\w$]+|\\*")) {
      throw new IllegalArgumentException(
          "expected a kernel's name, an argument's name or position or *, and a direction, as in `blur input read`");
    }
    AccessMode direction =
        switch (words[2].toLowerCase(Locale.ROOT)) {
          case "read" -> AccessMode.READ;
          case "write", "read-write" -> AccessMode.WRITE;
          case "none" -> AccessMode.NONE;
          default ->
              throw new IllegalArgumentException(
                  "`" + words[2] + "` is no direction; use read, write, read-write or none");
        };
    statements.add(new Statement(place, words[0], words[1], direction));
  }
}
