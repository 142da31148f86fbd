package dev.weir.diff.compare;

import dev.weir.diff.checkpoint.CheckpointMatch;
import dev.weir.diff.checkpoint.CheckpointMatcher;
import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.logical.LogicalRuns;
import dev.weir.diff.logical.RunMerger;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares two tensor sets: selects tensors, merges ranks and passes if need be, and compares the
 * rest.
 */
public record RunComparer(CompareOptions options, int threads, ReadProgress progress) {
  /**
   * Reads and compares every selected tensor that has a counterpart, and assesses the differences.
   *
   * @throws IOException if a file is malformed, or no tensor's values could be compared
   */
  public Comparison compare(TensorSet expected, TensorSet actual) throws IOException {
    return compare(expected, actual, readNoise(actual, DeclaredTypes.none()), true);
  }

  /** Reads two inputs, some of whose files may need declared types, and compares them. */
  public Comparison compare(Path expectedPath, Path actualPath, DeclaredTypes declared)
      throws IOException {
    TensorSet expected = TensorSetReader.read(expectedPath, declared);
    TensorSet actual = TensorSetReader.read(actualPath, declared);
    TensorSet noise = readNoise(actual, declared);
    declared.requireAllUsed();
    var shapes = new RawShapes(declared);
    shapes.match(expected, actual, options::renamed);
    TensorSet shaped = shapes.applyTo(expected);
    if (noise != null) {
      shapes.match(shaped, noise, UnaryOperator.identity());
    }
    return compare(
        shaped, shapes.applyTo(actual), noise == null ? null : shapes.applyTo(noise), true);
  }

  /** Like {@link #compare}, but does only the work that the verdict needs. */
  public Comparison compareWithoutAssessment(TensorSet expected, TensorSet actual)
      throws IOException {
    return compare(expected, actual, readNoise(actual, DeclaredTypes.none()), false);
  }

  private Comparison compare(
      TensorSet expected, TensorSet actual, @Nullable TensorSet wholeNoise, boolean assess)
      throws IOException {
    try (var executor = new OrderedExecutor(threads)) {
      TensorSet own =
          ScaledWeights.dequantize(expected, actual).select(_ -> true, stepsOf(expected, expected));
      TensorSet theirs =
          ScaledWeights.dequantize(actual, expected).select(_ -> true, stepsOf(actual, own));
      TensorSet noise =
          wholeNoise == null
              ? null
              : ScaledWeights.dequantize(wholeNoise, own)
                  .select(_ -> true, stepsOf(wholeNoise, own));
      DriftMarker drifts = assess ? DriftMarker.of(own, theirs) : DriftMarker.NONE;
      if (!(assess || options.common()) || !RunMerger.appliesTo(own, theirs)) {
        return compareByRank(own, theirs, noise, drifts, assess, executor);
      }
      LogicalRuns logical = merge(own, theirs, options, executor);
      if (!logical.shareTensors() && (logical.areIncomplete() || !options.common())) {
        return logical.withDoubts(compareByRank(own, theirs, noise, drifts, assess, executor));
      }
      TensorSet logicalNoise =
          noise == null ? null : merge(own, noise, options.merged(), executor).actual();
      var oneSided = new OneSidedValues(own, theirs, options.common());
      Comparison merged =
          logical.complete(
              new SetComparer(options.merged(), logical, null, oneSided, drifts, executor, progress)
                  .compare(logical.expected(), logical.actual(), logicalNoise, assess),
              options.common());
      return options.common()
          ? merged
          : withVerdictOf(
              compareByRank(own, theirs, noise, drifts, false, executor), merged, logical);
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private Comparison compareByRank(
      TensorSet expected,
      TensorSet actual,
      @Nullable TensorSet noise,
      DriftMarker drifts,
      boolean assess,
      OrderedExecutor executor)
      throws IOException {
    CheckpointMatch files =
        CheckpointMatcher.appliesTo(expected, actual) ? match(expected, actual, executor) : null;
    var oneSided = new OneSidedValues(expected, actual, options.common());
    return new SetComparer(options, null, files, oneSided, drifts, executor, progress)
        .compare(
            files == null ? expected.select(options.names()::accepts, null) : files.expected(),
            files == null ? actual.select(this::isSelected, null) : files.actual(),
            noise == null ? null : noise.select(options.names()::accepts, null),
            assess);
  }

  private CheckpointMatch match(TensorSet expected, TensorSet actual, OrderedExecutor executor)
      throws IOException {
    // A rename may give one name to several tensors, as long as they are not selected.
    var seen = new HashSet<String>();
    TensorSet distinct =
        actual.select(name -> isSelected(name) || seen.add(options.renamed(name)), null);
    return new CheckpointMatcher(expected, distinct, options::renamed, options.names(), executor)
        .match(new Pairing(expected, distinct, options::renamed).byName(), options.common());
  }

  private boolean isSelected(String actualName) {
    return options.names().accepts(options.renamed(actualName));
  }

  private static LogicalRuns merge(
      TensorSet expected, TensorSet actual, CompareOptions options, OrderedExecutor executor)
      throws IOException {
    return new RunMerger(
            options.names()::accepts,
            options.renames().isEmpty() ? null : options::renamed,
            executor)
        .merge(expected, actual);
  }

  /** Without {@code --common}, only the assessment uses what was inferred. */
  private static Comparison withVerdictOf(
      Comparison byRank, Comparison merged, LogicalRuns logical) {
    return new Comparison(
        byRank.tensors(),
        byRank.first(),
        byRank.unread(),
        byRank.warnings(),
        Stream.concat(logical.notes(false).stream(), byRank.notes().stream()).toList(),
        merged.aligned(),
        merged.setup(),
        merged.assessment());
  }

  /** The second good run, if there is one. */
  private @Nullable TensorSet readNoise(TensorSet actual, DeclaredTypes declared)
      throws IOException {
    Path run = options.noise();
    if (run == null) {
      return null;
    }
    TensorSet noise = TensorSetReader.read(run, declared);
    if (Files.exists(actual.path()) && Files.exists(run) && Files.isSameFile(run, actual.path())) {
      throw new IOException(
          run + ": is the same run as the actual side; --noise needs a second known-good run");
    }
    return noise;
  }

  /** Translates the selected steps, which are in the expected set's numbering, to a set's own. */
  private @Nullable IntPredicate stepsOf(TensorSet set, TensorSet expected) {
    var steps = options.steps();
    boolean stepless =
        expected.entries().stream().allMatch(entry -> entry.position().step() == null);
    int shift = stepless ? 0 : expected.firstStep() - set.firstStep();
    return steps == null ? null : step -> steps.contains(step + shift);
  }
}
