package dev.weir.cli;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Comparison;
import dev.weir.diff.compare.DiffMessages;
import dev.weir.diff.compare.Divergence;
import dev.weir.diff.compare.UnreadMessages;
import dev.weir.diff.source.TensorEntry;
import dev.weir.report.DiffExport;
import dev.weir.report.DiffText;
import dev.weir.report.SourceLocator;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.run.FindingsFile;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code weir diff}. */
@Command(
    name = "diff",
    description = "Compares two tensor files, folders or runs, and names the first divergence.",
    footer = {
      "",
      "Examples:",
      "  weir diff weir-out/good weir-out/bad",
      "  weir diff --noise good-again good bad",
      "  weir diff --rename '^module\\.=' model.safetensors checkpoint.pt"
    })
final class DiffCommand implements Callable<Integer> {
  @Mixin final TensorOptions options = new TensorOptions();
  @Mixin final ToleranceFlags tolerance = new ToleranceFlags();

  @Option(names = "--all", description = "List every tensor, and everything that was passed over.")
  boolean all;

  @Option(names = "--strict", description = "Exit with 1 for warnings too.")
  boolean strict;

  @Parameters(index = "0", paramLabel = "EXPECTED", description = "What is taken to be right.")
  Path expected = Path.of("");

  @Parameters(index = "1", paramLabel = "ACTUAL", description = "What is in doubt.")
  Path actual = Path.of("");

  private final Console console;

  DiffCommand(Console console) {
    this.console = console;
  }

  /** The command, if it has two paths and no option; see {@link CheckCommand#ifPlain}. */
  static @Nullable DiffCommand ifPlain(String[] arguments, Console console) {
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
    Comparison comparison = tolerance.compare(expected, actual, options.choice, console);
    List<CheckedTrace> touching = touching(comparison.first());
    switch (options.format) {
      case JSON -> DiffExport.json(comparison, touching, console.out());
      case CSV -> {
        DiffExport.csv(comparison, console.out());
        UnreadMessages.notes(comparison.passedOver(), all)
            .forEach(note -> console.say("note: " + note));
        comparison.warnings().forEach(warning -> console.say("warning: " + warning));
      }
      case TEXT ->
          new DiffText(options.colour.terminal(console.outShowsColour()), sources(), all)
              .print(comparison, touching, console.out());
    }
    if (options.format != TensorOptions.Format.TEXT
        && comparison.verdict() == Verdict.INCONCLUSIVE) {
      console.say(DiffMessages.headline(comparison));
    }
    return exitOf(comparison, strict);
  }

  /** A difference outranks what could not be compared, and that outranks a warning. */
  static int exitOf(Comparison comparison, boolean strict) {
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
      return Exit.BAD_INPUT;
    }
    boolean failed = comparison.first() != null || (strict && !comparison.warnings().isEmpty());
    return failed ? Exit.FINDINGS : Exit.CLEAN;
  }

  /**
   * The findings of either run that concern the first divergence. The verdict stands without them.
   */
  private List<CheckedTrace> touching(@Nullable Divergence first) {
    var touching = new ArrayList<CheckedTrace>();
    if (first != null) {
      addTouching(actual, first.difference().actual(), touching);
      addTouching(expected, first.difference().expected(), touching);
    }
    return touching;
  }

  private void addTouching(Path run, @Nullable TensorEntry tensor, List<CheckedTrace> touching) {
    try {
      if (tensor != null) {
        FindingsFile.read(run)
            .ifPresent(stored -> touching.addAll(RelatedFindings.among(stored.traces(), tensor)));
      }
    } catch (IOException broken) {
      console.say("warning: " + FailureMessages.describe(broken));
    }
  }

  private SourceLocator sources() throws IOException {
    Optional<RunInfo> run =
        Files.exists(actual.resolve("findings.json"))
            ? RunDirectory.readInfo(actual)
            : Optional.empty();
    return run.map(info -> new SourceLocator(info.sources(), info.started()))
        .orElseGet(() -> new SourceLocator(List.of(Path.of("").toAbsolutePath()), Instant.MAX));
  }
}
