package dev.weir.cli;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which tensors a command reads, as what, and on how many threads. */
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
      names = "--dtype",
      paramLabel = "[PATTERN=]TYPE",
      description =
          "The type of raw files and of opaque numpy arrays, or of those whose path matches. May be repeated.")
  List<String> dtypes = new ArrayList<>();

  @Option(
      names = "--shape",
      paramLabel = "[PATTERN=]SIZES",
      description = "Their shape, such as 2,3 or -1,768. May be repeated.")
  List<String> shapes = new ArrayList<>();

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

  DeclaredTypes declaredTypes() throws IOException {
    try {
      return new DeclaredTypes(dtypes, shapes);
    } catch (IllegalArgumentException invalid) {
      throw new IOException(invalid.getMessage(), invalid);
    }
  }

  int threads() throws IOException {
    if (threads < 1 || threads > MAX_THREADS) {
      throw new IOException("--threads must be from 1 to " + MAX_THREADS + ", and is " + threads);
    }
    return threads;
  }
}
