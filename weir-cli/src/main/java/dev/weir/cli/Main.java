package dev.weir.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.InvalidPathException;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The entry point. */
@Command(
    name = "weir",
    description =
        "Finds races between accelerator streams, and where two runs' numbers first part, by source line.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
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
      "2:bad usage or unreadable input",
      "3:the program failed or timed out, and Weir found no error"
    })
public final class Main {
  static final String OUT_OF_MEMORY =
      "out of memory; give Weir more with WEIR_JAVA_OPTIONS=-Xmx16g";

  static final class Version implements CommandLine.IVersionProvider {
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
    HeapKeeper.start();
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
      Callable<Integer> plain = CheckCommand.ifPlain(arguments, console);
      plain = plain == null ? DiffCommand.ifPlain(arguments, console) : plain;
      code = plain == null ? parser(console).execute(arguments) : plain.call();
    } catch (Exception failure) {
      code = fail(failure, console);
    } catch (OutOfMemoryError _) {
      console.say(OUT_OF_MEMORY);
      code = Exit.BAD_INPUT;
    }
    if (console.out().checkError()) {
      console.say("standard output cannot be written");
      code = Exit.BAD_INPUT;
    }
    console.err().flush();
    return code;
  }

  static CommandLine parser(Console console) {
    return new CommandLine(new Main())
        .addSubcommand(new CommandLine(new RunCommand(console)).setStopAtPositional(true))
        .addSubcommand(new CheckCommand(console))
        .addSubcommand(new DiffCommand(console))
        .addSubcommand(new ShowCommand(console))
        .addSubcommand(new CommandLine(new ShakeCommand(console)).setStopAtPositional(true))
        .addSubcommand(new ReportCommand(console))
        .addSubcommand(new DevicesCommand(console))
        .addSubcommand(new ClasspathCommand(console))
        .addSubcommand(new CompletionCommand(console))
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOut(new PrintWriter(console.out(), true, StandardCharsets.UTF_8))
        .setErr(new PrintWriter(console.err(), true, StandardCharsets.UTF_8))
        .setParameterExceptionHandler(
            (misuse, _) -> {
              console.say(
                  misuse.getMessage()
                      + "; see `"
                      + misuse.getCommandLine().getCommandSpec().qualifiedName()
                      + " --help`");
              return Exit.BAD_INPUT;
            })
        .setExecutionExceptionHandler((failure, _, _) -> fail(failure, console));
  }

  /** Never exit code 1, which would pass a fault of Weir's own for a finding. */
  private static int fail(Exception failure, Console console) {
    switch (failure) {
      case IOException io -> console.say(Console.describe(io));
      case InvalidPathException path ->
          console.say(path.getInput() + ": is no path (" + path.getReason() + ")");
      default -> {
        console.say("this is a bug in Weir; please report it with what follows");
        failure.printStackTrace(console.err());
      }
    }
    return Exit.BAD_INPUT;
  }
}
