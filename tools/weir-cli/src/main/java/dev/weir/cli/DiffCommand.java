package dev.weir.cli;

import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Comparison;
import dev.weir.report.DiffExport;
import dev.weir.report.DiffText;
import dev.weir.report.SourceLocator;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.DivergenceContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code weir diff}. */
@Command(
    name = "diff",
    description =
        "Compares two tensor files, folders or runs, tells round-off from a fault, and finds where a fault enters.",
    footer = {
      "",
      "Examples:",
      "  weir diff weir-out/good weir-out/bad",
      "  weir diff --allow-round-off --common float32-run bfloat16-run",
      "  weir diff --noise good-again good bad",
      "  weir diff --rename '^module\\.=' model.safetensors checkpoint.pt"
    })
final class DiffCommand implements Callable<Integer> {
  @Mixin final TensorOutputFlags options = new TensorOutputFlags();
  @Mixin final ToleranceFlags tolerance = new ToleranceFlags();

  @Option(names = "--all", description = "List every tensor, and everything that was passed over.")
  boolean all;

  @Option(names = "--strict", description = "Exit with 1 for warnings too.")
  boolean strict;

  @Parameters(
      index = "0",
      paramLabel = "EXPECTED",
      description = "The side that is known to be right.")
  Path expected = Path.of("");

  @Parameters(index = "1", paramLabel = "ACTUAL", description = "The side to check against it.")
  Path actual = Path.of("");

  private final Console console;

  DiffCommand(Console console) {
    this.console = console;
  }

  /**
   * Parses two paths with no option, or returns null; see {@link CheckCommand#parseWithoutPicocli}.
   */
  static @Nullable DiffCommand parseWithoutPicocli(String[] arguments, Console console) {
    if (arguments.length != 3
        || !arguments[0].equals("diff")
        || arguments[1].startsWith("-")
        || arguments[2].startsWith("-")) {
      return null;
    }
    var command = new DiffCommand(console);
    command.expected = Path.of(arguments[1]);
    command.actual = Path.of(arguments[2]);
    return command;
  }

  @Override
  public Integer call() throws IOException {
    Comparison comparison = tolerance.readAndCompare(expected, actual, options.selection, console);
    var runs = new ComparedRuns(expected, actual, comparison);
    Consumer<String> warn = warning -> console.printMessage("warning: " + warning);
    var exit =
        new DiffText.ExitChoice(
            ExitCodes.of(comparison, false, strict),
            ExitCodes.of(comparison, true, strict),
            tolerance.allowRoundOff);
    switch (options.format) {
      case JSON ->
          DiffExport.json(comparison, DivergenceContext.relatedFindings(runs, warn), console.out());
      case CSV -> {
        DiffExport.csv(comparison, console.out());
        UnreadMessages.notes(comparison.unread(), all)
            .forEach(note -> console.printMessage("note: " + note));
        comparison.warnings().forEach(warn);
      }
      case TEXT ->
          new DiffText(
                  options.colour.terminal(console.outShowsColour()),
                  new SourceLocator(DivergenceContext.sources(runs)),
                  all)
              .print(
                  comparison,
                  DivergenceContext.allRelatedFindings(runs, warn),
                  exit,
                  console.out());
    }
    if (options.format != TensorOutputFlags.TensorFormat.TEXT
        && comparison.verdict() == Verdict.INCONCLUSIVE) {
      console.printMessage(DiffMessages.headline(comparison));
    }
    return ExitCodes.of(comparison, tolerance.allowRoundOff, strict);
  }
}
