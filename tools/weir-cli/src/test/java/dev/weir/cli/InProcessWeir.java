package dev.weir.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.base.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Arrays;
import picocli.CommandLine;

/** Runs {@code weir} commands in this JVM. */
public final class InProcessWeir {
  private InProcessWeir() {}

  /** A word that starts with a slash is a path in the folder. */
  public static CommandResult run(Path folder, String arguments, boolean terminal) {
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
    return new CommandResult(exit, out.toString(UTF_8), err.toString(UTF_8));
  }

  public static Json json(String text) {
    return Json.parse(new ByteArrayInputStream(text.getBytes(UTF_8)));
  }

  /** The parser of every command. */
  public static CommandLine parser() {
    return Main.parser(Console.standard(), "");
  }
}
