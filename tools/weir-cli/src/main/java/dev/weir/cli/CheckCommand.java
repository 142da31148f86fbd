package dev.weir.cli;

import dev.weir.report.Sarif;
import dev.weir.report.SourceLocator;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.load.RunResults;
import dev.weir.results.load.StoredTraceChecker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code weir check}. One unreadable path does not keep the others from being reported. */
@Command(
    name = "check",
    description = "Checks trace files, run directories, or standard input.",
    footer = {
      "",
      "Examples:",
      "  weir check trace.jsonl.gz",
      "  weir check --format json weir-out/*",
      "  my-tool | weir check -"
    })
final class CheckCommand implements Callable<Integer> {
  enum CheckFormat {
    TEXT,
    JSON,
    SARIF;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Mixin final FindingFlags findingFlags = new FindingFlags();

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "text (the default), json or sarif.")
  CheckFormat format = CheckFormat.TEXT;

  @Parameters(
      paramLabel = "PATH",
      arity = "1..*",
      description = "A trace, plain or gzip; a directory of them; or -.")
  List<String> paths = new ArrayList<>();

  private final Console console;

  CheckCommand(Console console) {
    this.console = console;
  }

  /**
   * Parses {@code check} with only paths, {@code --strict} and {@code --format}, and returns null
   * for any other arguments. Starting picocli doubles the CPU time of checking a short trace, even
   * with the AOT cache.
   */
  static @Nullable CheckCommand parseWithoutPicocli(String[] arguments, Console console) {
    var command = new CheckCommand(console);
    boolean formatted = false;
    for (int i = 1; i < arguments.length; i++) {
      String word = arguments[i];
      if (word.equals("--strict") && !command.findingFlags.strict) {
        command.findingFlags.strict = true;
      } else if (word.equals("--format")
          && !formatted
          && i + 1 < arguments.length
          && List.of("json", "text").contains(arguments[i + 1])) {
        formatted = true;
        command.format = arguments[++i].equals("json") ? CheckFormat.JSON : CheckFormat.TEXT;
      } else if (word.equals("-") || !word.startsWith("-")) {
        command.paths.add(word);
      } else {
        return null;
      }
    }
    return !command.paths.isEmpty() && arguments[0].equals("check") ? command : null;
  }

  @Override
  public Integer call() throws IOException {
    var checker =
        new StoredTraceChecker(
            findingFlags.suppressions(), findingFlags.extraSources(), console::printMessage);
    for (String path : paths) {
      if (path.equals("-")) {
        checker.add(console.in(), path);
      } else {
        checker.add(Path.of(path));
      }
    }
    RunResults results = checker.results("", null);
    CheckResults checks = results.checks();
    if (checker.hasVerdict()) {
      switch (format) {
        case JSON -> FindingsJson.write(checks, console.out());
        case SARIF -> new Sarif(results).write(console.out());
        case TEXT -> {
          checks
              .failures()
              .forEach(each -> console.out().println("weir: " + Terminal.escape(each)));
          new TextReport(
                  findingFlags.terminal(console.outShowsColour()),
                  SourceLocator.forTracesOf(results))
              .print(results, console.out());
        }
      }
      console.out().flush();
    }
    checks.unreadable().forEach(console::printMessage);
    return ExitCodes.of(checks, findingFlags.strict);
  }
}
