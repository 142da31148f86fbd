package dev.weir.cli;

import dev.weir.dump.settings.DumpSettings;
import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The options of {@code weir run} that dump tensors. Each of them turns dumping on. */
final class DumpFlags {
  private static final String DEFAULT_STEPS = "1,2";

  /** Keeps {@code --dump} from taking the program for its steps. */
  @SuppressWarnings("JdkObsolete") // picocli's interface has a Stack.
  static final class DefaultStepsPreprocessor implements IParameterPreprocessor {
    @Override
    public boolean preprocess(
        Stack<String> rest, CommandSpec command, ArgSpec option, Map<String, Object> info) {
      boolean attached = !" ".equals(info.get("separator"));
      if (!attached
          && (rest.isEmpty() || rest.peek().matches("(?s)--.*|-[a-zA-Z].*|.*(\\.java|/.*)"))) {
        rest.push(DEFAULT_STEPS);
      }
      return false;
    }
  }

  @Option(
      names = "--dump",
      paramLabel = "STEPS",
      arity = "0..1",
      preprocessor = DefaultStepsPreprocessor.class,
      description =
          "Keep the tensors of these steps, such as 10-12, for `weir diff`. Default: 1,2.")
  @Nullable String steps;

  @Option(
      names = "--dump-kernels",
      description = "Dump what every kernel reads and writes, with no change to the program.")
  boolean kernels;

  @Option(
      names = "--dump-operators",
      description =
          "Also dump the results of every PyTorch operator, forward and backward. On Weir's runtime, the same as --dump-kernels.")
  boolean operators;

  @Option(
      names = "--dump-statistics",
      description = "Dump each tensor's statistics and checksum, and not its elements.")
  boolean statistics;

  @Option(
      names = "--dump-only",
      paramLabel = "PATTERN",
      description = "Dump only the names that match; * is any text. May be repeated.")
  List<String> only = new ArrayList<>();

  @Option(
      names = "--dump-exclude",
      paramLabel = "PATTERN",
      description = "Do not dump those that match. May be repeated.")
  List<String> excluded = new ArrayList<>();

  @Option(
      names = "--dump-limit",
      paramLabel = "SIZE",
      converter = UnitConverters.SizeConverter.class,
      description =
          "Stop dumping, and let the program go on, before a process has stored more. Default: 16G.")
  @Nullable Long limit;

  /** Dumps the default steps, unless others were asked for. */
  void turnOn() {
    steps = Objects.requireNonNullElse(steps, DEFAULT_STEPS);
  }

  DumpSettings settings() throws IOException {
    if (steps == null
        && !kernels
        && !operators
        && !statistics
        && limit == null
        && only.isEmpty()
        && excluded.isEmpty()) {
      return DumpSettings.OFF;
    }
    try {
      return new DumpSettings(
          StepSelection.parse(Objects.requireNonNullElse(steps, DEFAULT_STEPS), 1),
          new NameFilter(only, excluded),
          kernels,
          operators,
          statistics,
          Objects.requireNonNullElse(limit, DumpSettings.DEFAULT_LIMIT),
          0,
          1);
    } catch (IllegalArgumentException invalid) {
      throw new IOException("--dump: " + invalid.getMessage(), invalid);
    }
  }
}
