package dev.weir.run;

import dev.weir.dump.settings.DumpSettings;
import dev.weir.intercept.AttachedHooks;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The program that {@code weir run} starts: a Java source file, or any command. */
public final class TargetCommand {
  /**
   * The {@code weir} script changes some variables for Weir's own JVM, and saves the user's values
   * under names with this prefix.
   */
  private static final String SAVED_VARIABLE_PREFIX = "WEIR_USER_";

  private final List<String> words;
  private final @Nullable Path sourceFile;

  private TargetCommand(List<String> words, @Nullable Path sourceFile) {
    this.words = List.copyOf(words);
    this.sourceFile = sourceFile;
  }

  /**
   * A command, or if its first word ends in {@code .java}, that file run on Weir's own JDK.
   *
   * @throws IOException if the file does not exist
   */
  public static TargetCommand of(List<String> words) throws IOException {
    Path sourceFile = words.getFirst().endsWith(".java") ? Path.of(words.getFirst()) : null;
    if (sourceFile != null && !Files.isRegularFile(sourceFile)) {
      throw new IOException(sourceFile + ": no such file");
    }
    return new TargetCommand(words, sourceFile);
  }

  /** The path of the {@code java} command on which Weir itself runs. */
  public static String java() {
    return Path.of(System.getProperty("java.home"), "bin", "java").toString();
  }

  /** The command as the user wrote it. */
  public List<String> words() {
    return words;
  }

  /** The folders under which its source files are likely to be. */
  public List<Path> sourceFolders() {
    Path here = Path.of("").toAbsolutePath();
    Path beside = sourceFile == null ? null : sourceFile.toAbsolutePath().normalize().getParent();
    return beside == null ? List.of(here) : List.of(beside, here);
  }

  /** Describes a process that inherits Weir's standard streams, and traces to {@code socket}. */
  ProcessBuilder builder(Path socket, Path run, DumpSettings dump, AttachedHooks hooks)
      throws IOException {
    var builder = new ProcessBuilder(command()).inheritIO();
    Map<String, String> environment = builder.environment();
    environment.put(ProcessTrace.SOCKET_VARIABLE, socket.toString());
    environment.put(ProcessTrace.LAUNCHER_VARIABLE, Long.toString(ProcessHandle.current().pid()));
    environment.put(ProcessTrace.RUN_VARIABLE, run.toAbsolutePath().toString());
    dump.addTo(environment);
    hooks.configure(environment, socket);
    restoreSavedVariables(environment);
    return builder;
  }

  private void restoreSavedVariables(Map<String, String> environment) {
    List<String> savedNames =
        environment.keySet().stream()
            .filter(name -> name.startsWith(SAVED_VARIABLE_PREFIX))
            .toList();
    for (String saved : savedNames) {
      String name = saved.substring(SAVED_VARIABLE_PREFIX.length());
      String value = environment.remove(saved);
      // In an ASCII locale a source file's JVM could not read its own arguments.
      if (sourceFile == null || !name.equals("LC_ALL") || !Boolean.getBoolean("weir.asciiLocale")) {
        environment.compute(name, (_, _) -> value == null || value.isEmpty() ? null : value);
      }
    }
  }

  private List<String> command() {
    if (sourceFile == null) {
      return words;
    }
    var command =
        new ArrayList<>(
            List.of(
                java(),
                "--enable-native-access=ALL-UNNAMED",
                sourceFile.toAbsolutePath().toString()));
    command.addAll(words.subList(1, words.size()));
    return command;
  }
}
