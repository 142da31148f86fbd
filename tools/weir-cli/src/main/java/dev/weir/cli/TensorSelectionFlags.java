package dev.weir.cli;

import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which tensors a command reads, and on how many threads. */
final class TensorSelectionFlags {
  private static final int MAX_THREADS = 1024;

  @Option(
      names = "--only",
      paramLabel = "PATTERN",
      description = "Take only the tensors whose names match; * is any text. May be repeated.")
  List<String> only = new ArrayList<>();

  @Option(
      names = "--exclude",
      paramLabel = "PATTERN",
      description = "Leave out those that match. May be repeated.")
  List<String> excluded = new ArrayList<>();

  @Option(
      names = "--steps",
      paramLabel = "STEPS",
      description = "Take only these steps, such as 1,2 or 10-12.")
  @Nullable String steps;

  @Option(
      names = "--threads",
      paramLabel = "N",
      description =
          "How many threads read. The results do not depend on it. Default: one for each core.")
  int threads = Math.min(MAX_THREADS, Runtime.getRuntime().availableProcessors());

  NameFilter names() {
    return new NameFilter(only, excluded);
  }

  @Nullable StepSelection steps() throws IOException {
    try {
      return steps == null ? null : StepSelection.parse(steps, 0);
    } catch (IllegalArgumentException invalid) {
      throw new IOException("--steps: " + invalid.getMessage(), invalid);
    }
  }

  int threads() throws IOException {
    if (threads < 1 || threads > MAX_THREADS) {
      throw new IOException("--threads must be from 1 to " + MAX_THREADS + ", and is " + threads);
    }
    return threads;
  }
}
