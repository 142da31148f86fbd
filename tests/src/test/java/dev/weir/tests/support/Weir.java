package dev.weir.tests.support;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Drives the real launcher, in a folder of the test's. */
public final class Weir {
  public static final Path ROOT = Path.of(System.getProperty("weir.root"));

  public record Started(Process process, Path out, Path err) {
    public void awaitOutput(String text) {
      while (!read(out).contains(text) && !read(err).contains(text)) {
        assertThat(process.isAlive()).as("weir is running; it said %s", read(err)).isTrue();
        LockSupport.parkNanos(10_000_000);
      }
    }

    public CommandResult finish() {
      boolean ended = process.onExit().completeOnTimeout(null, 280, SECONDS).join() != null;
      if (!ended) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
      assertThat(ended).as("weir ended in time; it said %s", read(err)).isTrue();
      return new CommandResult(process.exitValue(), read(out), read(err));
    }
  }

  public final Map<String, String> environment = new HashMap<>();
  public String input = "";

  /** Whether the program computes enough for the optimizing compiler to pay. */
  public boolean optimizes;

  private final Path launcher;
  private final Path folder;

  public Weir(Path folder) {
    this(ROOT, folder);
  }

  public Weir(Path checkout, Path folder) {
    launcher = checkout.resolve("weir");
    this.folder = folder;
  }

  public CommandResult run(String... arguments) throws IOException {
    return start(arguments).finish();
  }

  public Started start(String... arguments) throws IOException {
    return startUnder(List.of(), arguments);
  }

  public Started startUnder(List<String> outer, String... arguments) throws IOException {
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

  public static String read(Path file) {
    try {
      return QuickJvm.withoutNotices(Files.readString(file));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
