package dev.weir.cli;

import dev.weir.results.FailureMessages;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.InvalidPathException;
import java.util.LinkedHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The entry point. */
@Command(
    name = "weir",
    description =
        "Finds races between accelerator streams, and the first tensor where two runs diverge, by source line.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.VersionProvider.class,
    scope = ScopeType.INHERIT,
    footer = {
      "",
      "Examples:",
      "  weir run Program.java            find races on Weir's runtime",
      "  weir run -- python train.py      or in any PyTorch or OpenCL program",
      "  weir shake Program.java          show that one changes the result",
      "  weir diff good-run bad-run       name the first tensor that differs",
      "  weir COMMAND --help              its options, with examples"
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:nothing wrong (warnings allowed, unless --strict)",
      "1:errors found, the two sides differ, or the program is unstable",
      "2:bad usage, or input that could not be read, checked or compared",
      "3:the program failed or timed out, and Weir found no error"
    })
public final class Main {
  static final class VersionProvider implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "weir "
            + Objects.toString(Main.class.getPackage().getImplementationVersion(), "(unpackaged)")
      };
    }
  }

  private Main() {}

  /** Runs one command and exits with its code. */
  public static void main(String[] arguments) {
    // jHDF logs through SLF4J, which would warn that it has no logger to write to.
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    HeapTrimmer.start();
    System.exit(execute(arguments, Console.standard()));
  }

  static int execute(String[] arguments, Console console) {
    if (arguments.length > 0 && arguments[0].equals("help")) {
      return execute(
          arguments.length > 1 ? new String[] {arguments[1], "--help"} : new String[] {"--help"},
          console);
    }
    int code;
    try {
      Callable<Integer> quickCommand = parseWithoutPicocli(arguments, console);
      code =
          quickCommand == null
              ? parser(console, arguments.length == 0 ? "" : arguments[0]).execute(arguments)
              : quickCommand.call();
    } catch (Exception | Error failure) {
      code = fail(failure, console);
    }
    if (console.out().checkError()) {
      console.printMessage("standard output cannot be written");
      code = ExitCodes.BAD_INPUT;
    }
    console.err().flush();
    return code;
  }

  private static @Nullable Callable<Integer> parseWithoutPicocli(
      String[] arguments, Console console) {
    return switch (arguments.length == 0 ? "" : arguments[0]) {
      case "run" -> RunCommand.parseWithoutPicocli(arguments, console);
      case "check" -> CheckCommand.parseWithoutPicocli(arguments, console);
      case "diff" -> DiffCommand.parseWithoutPicocli(arguments, console);
      default -> null;
    };
  }

  /**
   * Builds only the command that is named, since picocli takes longer to build all than many runs
   * take.
   */
  static CommandLine parser(Console console, String named) {
    var commands = new LinkedHashMap<String, Function<Console, Object>>();
    commands.put("run", RunCommand::new);
    commands.put("check", CheckCommand::new);
    commands.put("diff", DiffCommand::new);
    commands.put("show", ShowCommand::new);
    commands.put("shake", ShakeCommand::new);
    commands.put("report", ReportCommand::new);
    commands.put("devices", DevicesCommand::new);
    commands.put("classpath", ClasspathCommand::new);
    commands.put("completion", CompletionCommand::new);
    if (commands.containsKey(named) && !named.equals("completion")) {
      commands.keySet().retainAll(Set.of(named));
    }
    var parser = new CommandLine(new Main());
    commands.forEach(
        (name, command) ->
            parser.addSubcommand(
                new CommandLine(command.apply(console))
                    .setStopAtPositional(name.matches("run|shake"))));
    return parser
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOut(new PrintWriter(console.out(), true, StandardCharsets.UTF_8))
        .setErr(new PrintWriter(console.err(), true, StandardCharsets.UTF_8))
        .setParameterExceptionHandler(
            (usageError, _) -> {
              console.printMessage(
                  usageError.getMessage()
                      + "; see `"
                      + usageError.getCommandLine().getCommandSpec().qualifiedName()
                      + " --help`");
              return ExitCodes.BAD_INPUT;
            })
        .setExecutionExceptionHandler((failure, _, _) -> fail(failure, console));
  }

  /**
   * Prints a failure. The code is never 1, which would make a fault of Weir's look like a finding.
   */
  private static int fail(Throwable failure, Console console) {
    switch (failure) {
      case IOException _, UncheckedIOException _, OutOfMemoryError _ ->
          console.printMessage(FailureMessages.describe(failure));
      case StackOverflowError _ ->
          console.printMessage(
              "out of stack, on input that is too long or too deep; give Weir more with WEIR_JAVA_OPTIONS=-Xss512m");
      case InvalidPathException path ->
          console.printMessage(
              path.getInput() + ": is not a valid path (" + path.getReason() + ")");
      default -> {
        console.printMessage("this is a bug in Weir; please report it with what follows");
        failure.printStackTrace(console.err());
      }
    }
    return ExitCodes.BAD_INPUT;
  }
}
