package dev.weir.cli;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.numerics.Tolerance;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How strictly two sides are compared. */
final class ToleranceFlags {
  @Option(
      names = "--rtol",
      paramLabel = "X",
      description =
          "Compare by numpy's rule, |actual - expected| <= atol + rtol * |expected|. Integers stay exact.")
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

  @Option(
      names = "--common",
      description =
          "Compare only what both sides have and must agree on, and count the rest in a note.")
  boolean common;

  @Option(
      names = "--allow-round-off",
      description =
          "Let the exit code follow the assessment: 0 for identical and round-off, 1 for fault and unsure.")
  boolean allowRoundOff;

  Comparison readAndCompare(
      Path expected, Path actual, TensorSelectionFlags selection, Console console)
      throws IOException {
    var comparer =
        new RunComparer(compareOptions(selection), selection.threads(), new ReadProgress());
    try (var _ = new ProgressBar(comparer.progress(), console)) {
      return comparer.compare(expected, actual, selection.declaredTypes());
    }
  }

  private CompareOptions compareOptions(TensorSelectionFlags selection) throws IOException {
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
      return new CompareOptions(
          tolerance,
          noise,
          renames.stream().map(ToleranceFlags::rename).toList(),
          selection.names(),
          selection.steps(),
          common);
    } catch (IllegalArgumentException invalid) {
      throw new IOException(invalid.getMessage(), invalid);
    }
  }

  /** The last equals sign splits it, since a regular expression may have one of its own. */
  private static Rename rename(String rule) {
    int sign = rule.lastIndexOf('=');
    if (sign < 1) {
      throw new IllegalArgumentException("--rename `" + rule + "` is not REGEX=TEXT");
    }
    return Rename.of(rule.substring(0, sign), rule.substring(sign + 1));
  }
}
