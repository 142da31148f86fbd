package dev.weir.diff;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.numerics.Tolerance;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.settings.StepSelection;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * {@code weir diff} as an assertion library that works with any test framework.
 *
 * {@snippet :
 * Diff.standard().assertClose(Tensor.of(expected), Tensor.of(actual));
 * Diff.standard().exclude("*.scratch").assertClose(Path.of("golden"), Path.of("run"));
 * }
 *
 * <p>Instances are immutable, and each option returns a modified copy. A failed assertion throws an
 * {@link AssertionError} that names the first divergence. Input that is malformed, or in which no
 * tensor can be compared, throws an {@link UncheckedIOException}. An assertion that passes logs its
 * warnings to the {@link System.Logger} {@code dev.weir.diff}.
 */
public final class Diff {
  private static final Diff STANDARD = new Diff(CompareOptions.STANDARD);

  private final CompareOptions options;

  private Diff(CompareOptions options) {
    this.options = options;
  }

  /** Compares with a tolerance derived from each tensor's data type and scale. */
  public static Diff standard() {
    return STANDARD;
  }

  /**
   * Compares floating-point types by numpy's rule: {@code |actual - expected| <= atol + rtol *
   * |expected|}.
   */
  public Diff tolerance(double rtol, double atol) {
    return new Diff(options.with(new Tolerance.Fixed(rtol, atol)));
  }

  /** Requires the same data type and the same bits. */
  public Diff exact() {
    return new Diff(options.with(new Tolerance.Bits()));
  }

  /** Widens each tensor's tolerance according to its error in a second good run. */
  public Diff noise(Path otherGoodRun) {
    return new Diff(options.withNoise(otherGoodRun));
  }

  /**
   * Rewrites the actual side's names, as {@link String#replaceAll} would, before they are paired.
   */
  public Diff rename(String regex, String replacement) {
    return new Diff(options.with(Rename.of(regex, replacement)));
  }

  /** Compares only names that match one of these patterns, in which {@code *} matches any text. */
  public Diff only(String... patterns) {
    return new Diff(
        options.withSelection(options.names().and(List.of(patterns), List.of()), options.steps()));
  }

  /** Skips names that match one of these patterns. */
  public Diff exclude(String... patterns) {
    return new Diff(
        options.withSelection(options.names().and(List.of(), List.of(patterns)), options.steps()));
  }

  /** Compares only these steps, such as {@code 1,2} or {@code 10-12}. */
  public Diff steps(String steps) {
    return new Diff(options.withSelection(options.names(), StepSelection.parse(steps, 0)));
  }

  /** How two files, folders or runs compare: identical, close, different or inconclusive. */
  public Verdict verdict(Path expected, Path actual) {
    return compare(expected, actual).verdict();
  }

  /** How two tensors compare. */
  public Verdict verdict(Tensor expected, Tensor actual) {
    return compare(expected, actual).verdict();
  }

  /** Fails unless two files, folders or runs are identical or close. */
  public void assertClose(Path expected, Path actual) {
    requireAgreement(compare(expected, actual));
  }

  /** Fails unless two tensors are identical or close. */
  public void assertClose(Tensor expected, Tensor actual) {
    requireAgreement(compare(expected, actual));
  }

  private Comparison compare(Path expected, Path actual) {
    try {
      return comparer()
          .compareWithoutAssessment(TensorSetReader.read(expected), TensorSetReader.read(actual));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    }
  }

  private Comparison compare(Tensor expected, Tensor actual) {
    try {
      return comparer()
          .compareWithoutAssessment(
              TensorSet.of("expected", (StoredTensor) expected),
              TensorSet.of("actual", (StoredTensor) actual));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    }
  }

  private RunComparer comparer() {
    return new RunComparer(options, Runtime.getRuntime().availableProcessors(), new ReadProgress());
  }

  private static void requireAgreement(Comparison comparison) {
    if (comparison.verdict().agrees()) {
      for (String warning : comparison.warnings()) {
        System.getLogger("dev.weir.diff").log(System.Logger.Level.WARNING, warning);
      }
      return;
    }
    var lines = new ArrayList<>(List.of(DiffMessages.headline(comparison)));
    if (comparison.first() != null) {
      Difference first = comparison.first().difference();
      lines.addAll(DiffMessages.details(first));
      DiffMessages.origins(first).forEach(origin -> lines.add(origin.toString()));
      DiffMessages.cause(comparison.first()).ifPresent(lines::add);
      DiffMessages.passingOptions(first).ifPresent(line -> lines.add("it would pass with " + line));
    }
    UnreadMessages.unverified(comparison, false)
        .forEach(line -> lines.add("not compared: " + line));
    comparison.warnings().forEach(line -> lines.add("warning: " + line));
    throw new AssertionError(String.join("\n  ", lines));
  }
}
