package dev.weir.cli;

import dev.weir.report.JsonReport;
import dev.weir.report.Report;
import dev.weir.report.Sarif;
import dev.weir.report.Subject;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import java.io.IOException;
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
  enum Format {
    TEXT,
    JSON,
    SARIF;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Mixin final SharedOptions shared = new SharedOptions();

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "text (the default), json or sarif.")
  Format format = Format.TEXT;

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
   * The command, if the arguments are {@code check} with only paths, {@code --strict} and {@code
   * --format}. Starting picocli takes as long as checking 300,000 events, so the usual call does
   * not.
   */
  static @Nullable CheckCommand ifPlain(String[] arguments, Console console) {
    var command = new CheckCommand(console);
    boolean formatted = false;
    for (int i = 1; i < arguments.length; i++) {
      String word = arguments[i];
      if (word.equals("--strict") && !command.shared.strict) {
        command.shared.strict = true;
      } else if (word.equals("--format")
          && !formatted
          && i + 1 < arguments.length
          && List.of("json", "text").contains(arguments[i + 1])) {
        formatted = true;
        command.format = arguments[++i].equals("json") ? Format.JSON : Format.TEXT;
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
    var checks = new Checks(shared, console);
    paths.forEach(checks::add);
    Report report = checks.report();
    if (checks.hasVerdict()) {
      switch (format) {
        case JSON -> JsonReport.write(report, console.out());
        case SARIF ->
            new Sarif(new Subject("", report, null, checks::sourcesOf)).write(console.out());
        case TEXT -> {
          report.failures().forEach(each -> console.out().println("weir: " + Terminal.safe(each)));
          new TextReport(shared.terminal(console.outShowsColour()), checks::sourcesOf)
              .print(report, console.out());
        }
      }
      console.out().flush();
    }
    report.unreadable().forEach(console::say);
    return Exit.of(report, shared.strict);
  }
}
