package dev.weir.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Drives the real launcher, in a folder of the test's. */
final class Weir {
  static final Path ROOT = Path.of(System.getProperty("weir.root"));

  record Result(int exit, String out, String err) {}

  record Started(Process process, Path out, Path err) {
    void awaitOutput(String text) {
      while (!read(out).contains(text) && !read(err).contains(text)) {
        assertThat(process.isAlive()).as("weir is running; it said %s", read(err)).isTrue();
        LockSupport.parkNanos(10_000_000);
      }
    }

    Result finish() {
      boolean ended = process.onExit().completeOnTimeout(null, 280, SECONDS).join() != null;
      if (!ended) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
      assertThat(ended).as("weir ended in time; it said %s", read(err)).isTrue();
      return new Result(process.exitValue(), read(out), read(err));
    }
  }

  final Map<String, String> environment = new HashMap<>();
  String input = "";

  /** Whether the program computes enough for the optimizing compiler to pay. */
  boolean optimizes;

  private final Path launcher;
  private final Path folder;

  Weir(Path folder) {
    this(ROOT, folder);
  }

  Weir(Path checkout, Path folder) {
    launcher = checkout.resolve("weir");
    this.folder = folder;
  }

  Result run(String... arguments) throws IOException {
    return start(arguments).finish();
  }

  Started start(String... arguments) throws IOException {
    return startUnder(List.of(), arguments);
  }

  Started startUnder(List<String> outer, String... arguments) throws IOException {
    var command = new ArrayList<>(outer);
    command.add(launcher.toString());
    command.addAll(List.of(arguments));
    Path streams = Files.createTempDirectory(folder, "streams");
    Path out = streams.resolve("out");
    Path err = streams.resolve("err");
    var builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .redirectInput(Files.writeString(streams.resolve("in"), input).toFile());
    builder.environment().put("JAVA_TOOL_OPTIONS", QuickJvm.forPrograms(optimizes));
    builder.environment().put("WEIR_JAVA_OPTIONS", QuickJvm.OPTIONS);
    builder.environment().putAll(environment);
    return new Started(builder.start(), out, err);
  }

  /** Runs a command in this JVM. A word that starts with a slash is a path in the folder. */
  static Result inProcess(Path folder, String arguments, boolean terminal) {
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    String[] words =
        Arrays.stream(arguments.split(" "))
            .map(word -> word.startsWith("/") ? folder + word : word)
            .toArray(String[]::new);
    int exit =
        Main.execute(
            words,
            new Console(
                InputStream.nullInputStream(),
                new PrintStream(out, true, UTF_8),
                new PrintStream(err, true, UTF_8),
                terminal,
                terminal,
                terminal));
    return new Result(exit, out.toString(UTF_8), err.toString(UTF_8));
  }

  static Json json(String text) {
    return Json.parse(new ByteArrayInputStream(text.getBytes(UTF_8)));
  }

  static String read(Path file) {
    try {
      return QuickJvm.withoutNotices(Files.readString(file));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
