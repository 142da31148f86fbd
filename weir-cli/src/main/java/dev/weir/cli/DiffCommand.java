package dev.weir.cli;

import dev.weir.diff.judge.Comparison;
import dev.weir.diff.judge.Judge;
import dev.weir.diff.judge.Progress;
import dev.weir.diff.judge.Rename;
import dev.weir.diff.judge.Rules;
import dev.weir.diff.judge.Tolerance;
import dev.weir.diff.source.Side;
import dev.weir.report.DiffData;
import dev.weir.report.DiffText;
import dev.weir.report.Sources;
import dev.weir.run.RunDirectory;
import dev.weir.run.RunInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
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

  @Option(
      names = "--rtol",
      paramLabel = "X",
      description =
          "Judge by numpy's rule, |actual - expected| <= atol + rtol * |expected|. Integers stay exact.")
  @Nullable Double rtol;

  @Option(
      names = "--atol",
      paramLabel = "X",
      description = "See --rtol. The one that is not given is 0.")
  @Nullable Double atol;

  @Option(names = "--exact", description = "Compare bits.")
  boolean exact;

  @Option(
      names = "--noise",
      paramLabel = "OTHER_GOOD_RUN",
      description = "Widen each tensor's tolerance by how far this run is from EXPECTED.")
  @Nullable Path noise;

  @Option(
      names = "--rename",
      paramLabel = "REGEX=TEXT",
      description = "Rewrite ACTUAL's names before pairing; $1 is a group. May be repeated.")
  List<String> renames = new ArrayList<>();

  @Option(names = "--all", description = "List every tensor in the table.")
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
    var judge = new Judge(rules(), options.threads(), new Progress());
    Comparison comparison;
    try (var _ = new ProgressBar(judge.progress(), console)) {
      comparison = judge.compare(Side.read(expected), Side.read(actual));
    }
    switch (options.format) {
      case JSON -> DiffData.json(comparison, console.out());
      case CSV -> {
        DiffData.csv(comparison, console.out());
        comparison.warnings().forEach(warning -> console.say("warning: " + warning));
      }
      case TEXT ->
          new DiffText(options.colour.terminal(console.outShowsColour()), sources(), all)
              .print(comparison, console.out());
    }
    boolean failed = comparison.first() != null || (strict && !comparison.warnings().isEmpty());
    return failed ? Exit.FINDINGS : Exit.CLEAN;
  }

  private Rules rules() throws IOException {
    boolean fixed = rtol != null || atol != null;
    if (exact && (fixed || noise != null)) {
      throw new IOException(
          "--exact compares bits, so it cannot be given with --rtol, --atol or --noise");
    }
    try {
      Tolerance tolerance =
          fixed
              ? new Tolerance.Fixed(
                  Objects.requireNonNullElse(rtol, 0.0), Objects.requireNonNullElse(atol, 0.0))
              : exact ? new Tolerance.Bits() : new Tolerance.ByType();
      return new Rules(
          tolerance,
          noise,
          renames.stream().map(DiffCommand::rename).toList(),
          options.names(),
          options.steps());
    } catch (IllegalArgumentException broken) {
      throw new IOException(broken.getMessage(), broken);
    }
  }

  /** The last sign splits it, since a regular expression may have one of its own. */
  private static Rename rename(String rule) {
    int sign = rule.lastIndexOf('=');
    if (sign < 1) {
      throw new IllegalArgumentException("--rename `" + rule + "` is not REGEX=TEXT");
    }
    return Rename.of(rule.substring(0, sign), rule.substring(sign + 1));
  }

  private Sources sources() throws IOException {
    Optional<RunInfo> run =
        Files.exists(actual.resolve("findings.json"))
            ? RunDirectory.readInfo(actual)
            : Optional.empty();
    return run.map(info -> new Sources(info.sources(), info.started()))
        .orElseGet(() -> new Sources(List.of(Path.of("").toAbsolutePath()), Instant.MAX));
  }
}
