package dev.weir.intercept.opencl.kernelargs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weir.base.file.TempDirectory;
import dev.weir.base.process.Executables;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * Compiles OpenCL C to LLVM's text form. An {@link IOException}'s message says why it could not.
 */
record Clang(Path program) {
  /** Clang has read the source, and found an error in it. */
  static final class CompileErrorException extends IOException {
    private static final long serialVersionUID = 1;

    CompileErrorException(String message) {
      super(message);
    }
  }

  private static final String VARIABLE = "WEIR_CLANG";
  private static final int TIMEOUT_SECONDS = 120;

  /** The preprocessor's line marker on entering a file, unless that is one of clang's own. */
  private static final Pattern ENTERED = Pattern.compile("(?m)^# 1 \"(.+)\" 1$");

  private static final Pattern AT_LINE = Pattern.compile(":[0-9]+:[0-9]+: ");
  private static final Pattern MARK = Pattern.compile("(?m)^# [0-9]+ \".*\n");

  /** It also matches {@code __has_include}, and a directive with a comment inside it. */
  private static final Pattern INCLUDE = Pattern.compile("(?:#|%:|\\*/|__has_)\\s*include");

  /** The one that the environment names, or else the newest on the path. */
  static Clang find(Map<String, String> environment) throws IOException {
    String named = environment.getOrDefault(VARIABLE, "");
    return new Clang(
        Executables.find(
                named.isEmpty() ? Executables.llvmToolNames("clang") : List.of(named), environment)
            .orElseThrow(
                () ->
                    new IOException(
                        named.isEmpty()
                            ? "clang is not installed"
                            : VARIABLE + " names no program (" + named + ")")));
  }

  static boolean includesFiles(ProgramSource source) {
    return source.options().contains("-include")
        || INCLUDE.matcher(MacroVariant.joinLines(source.text())).find();
  }

  /**
   * All that decides what {@link #compile} returns. The last is the text with all that it includes.
   */
  List<String> inputs(ProgramSource source) throws IOException {
    var inputs = new ArrayList<>(BuildOptions.forClang(source.options()));
    inputs.add(program.toRealPath() + " " + Files.getLastModifiedTime(program));
    inputs.add(BuildOptions.prelude(source));
    var text = new StringBuilder(source.text());
    if (includesFiles(source)) {
      source.headers().forEach((name, header) -> text.append('\n').append(header));
      inputs.add(preprocess(source, MacroVariant.DEFAULT, text));
      // Another variant may include other files.
      List<MacroVariant> variants = MacroVariant.of(text.toString(), source.options()).variants();
      for (MacroVariant variant : variants.subList(1, variants.size())) {
        try {
          inputs.add(preprocess(source, variant, text));
        } catch (CompileErrorException _) {
          inputs.add("rejected");
        }
      }
    }
    inputs.add(text.toString());
    return inputs;
  }

  /**
   * One round of optimisation takes pointers out of local variables, which is all that is needed.
   */
  String compile(ProgramSource source, MacroVariant variant) throws IOException {
    return run(source, variant, "-O1", "-S", "-emit-llvm", "-fno-discard-value-names");
  }

  /**
   * Returns the preprocessor's output, and appends the files that it read to {@code text}. They are
   * read after the build, so one that is newer than that may not be what was built.
   */
  private String preprocess(ProgramSource source, MacroVariant variant, StringBuilder text)
      throws IOException {
    String marked = run(source, variant, "-E");
    for (String name :
        ENTERED.matcher(marked).results().map(line -> line.group(1)).distinct().toList()) {
      String decoded =
          new String(name.translateEscapes().getBytes(ISO_8859_1), StandardCharsets.UTF_8);
      Path file = Path.of(source.folder()).resolve(decoded);
      if (Files.isRegularFile(file)) {
        if (!Files.getLastModifiedTime(file).toInstant().isBefore(source.built())) {
          throw new IOException(decoded + " has changed since it was built");
        }
        text.append('\n').append(Files.readString(file, ISO_8859_1));
      }
    }
    return MARK.matcher(marked).replaceAll("");
  }

  private String run(ProgramSource source, MacroVariant variant, String... mode)
      throws IOException {
    try (var temporary = TempDirectory.create()) {
      Path headers = temporary.folder().resolve("headers");
      for (Map.Entry<String, String> header : source.headers().entrySet()) {
        Path file = headers.resolve(header.getKey()).normalize();
        if (file.startsWith(headers)) {
          Files.createDirectories(file.resolveSibling(""));
          Files.writeString(file, header.getValue(), ISO_8859_1);
        }
      }
      var command =
          new ArrayList<>(List.of(program.toString(), "-x", "cl", "-target", "spir64", "-w"));
      command.addAll(List.of(mode));
      command.addAll(variant.options());
      if (!source.options().contains("-cl-std=CLC++")) {
        // By C99's rules, a function that is only `inline` has no body unless it is inlined.
        command.add("-fgnu89-inline");
      }
      command.add("-I" + headers);
      command.addAll(BuildOptions.forClang(source.options()));
      command.addAll(List.of("-I.", "-o", "-", "-"));
      Path input = temporary.folder().resolve("input");
      Path output = temporary.folder().resolve("output");
      Path errors = temporary.folder().resolve("errors");
      Files.writeString(
          input, variant.prelude() + BuildOptions.prelude(source) + source.text(), ISO_8859_1);
      var folder = new File(source.folder());
      await(
          new ProcessBuilder(command)
              .directory(folder.isDirectory() ? folder : temporary.folder().toFile())
              .redirectInput(input.toFile())
              .redirectOutput(output.toFile())
              .redirectError(errors.toFile())
              .start(),
          errors);
      return Files.readString(output, ISO_8859_1);
    }
  }

  private static void await(Process process, Path errors) throws IOException {
    if (process.onExit().completeOnTimeout(null, TIMEOUT_SECONDS, TimeUnit.SECONDS).join()
        == null) {
      process.destroyForcibly();
      throw new IOException(
          "clang takes more than " + TIMEOUT_SECONDS + " seconds over its source");
    }
    if (process.exitValue() != 0) {
      String first =
          Files.readString(errors, ISO_8859_1)
              .lines()
              .filter(line -> line.contains("error"))
              .findFirst()
              .orElse("exit code " + process.exitValue());
      String message =
          "clang cannot compile its source (" + first.replace("<stdin>:", "line ") + ")";
      // A crash, or a lack of memory or space, says nothing of the source.
      throw process.exitValue() == 1 && AT_LINE.matcher(first).find()
          ? new CompileErrorException(message)
          : new IOException(message);
    }
  }
}
