package dev.weir.results.load;

import dev.weir.diff.result.Comparison;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.format.DumpLayout;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import dev.weir.results.run.StoredRun;
import dev.weir.results.run.TraceFiles;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ShakeComparison;
import dev.weir.results.shake.ShakeResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Loads what a report shows: a run or a trace, two of them, or the runs of a shake. It reaches the
 * same verdict as {@code weir check}.
 *
 * @param extraSources folders to search for source files before the usual ones
 * @param onNote receives what the user should know that is not part of the results
 */
public record ResultsLoader(
    SuppressionSet suppressions, List<Path> extraSources, Consumer<String> onNote) {
  /** Compares the tensors of two sides. */
  @FunctionalInterface
  public interface TensorComparer {
    /** Reads both sides, and compares them. */
    Comparison compare(Path expected, Path actual) throws IOException;
  }

  /**
   * Loads a run, a trace or a folder of traces.
   *
   * @throws IOException if it is not a run, and has no trace that can be read
   */
  public RunResults load(Path path) throws IOException {
    if (TensorSetReader.hasTensorExtension(path)) {
      throw new IOException(
          path
              + ": holds tensors and no trace; give a second to compare it with, or use `weir show`");
    }
    return check(path);
  }

  /** Loads two sides and compares their tensors. Either may be tensors without a trace. */
  public ReportInput loadPair(Path expected, Path actual, TensorComparer comparer)
      throws IOException {
    var runs = new ArrayList<RunResults>();
    boolean hasTensors = false;
    for (Path side : List.of(expected, actual)) {
      boolean traced = isTraced(side);
      if (traced) {
        runs.add(check(side));
      }
      hasTensors |= !traced || !DumpLayout.stepFolders(side).isEmpty();
    }
    if (!hasTensors) {
      return new ReportInput(
          runs,
          null,
          List.of(
              "no tensors were compared, since that needs two runs that were made with --dump"));
    }
    return new ReportInput(
        runs, new ComparedRuns(expected, actual, comparer.compare(expected, actual)), List.of());
  }

  /** Whether a side of a pair is a run or a trace, and so has findings besides any tensors. */
  public static boolean isTraced(Path side) throws IOException {
    return Files.isDirectory(side) ? RunInfo.read(side).isPresent() : TraceFiles.hasTraceName(side);
  }

  /** Loads a shake's run in program order, and the run of a schedule that changed a tensor. */
  public ReportInput loadShake(ShakeResult shake) throws IOException {
    Path expected = shake.programOrder().folder();
    RunResults programOrder = check(expected);
    ShakeResult.Counterexample counterexample = shake.counterexample();
    if (counterexample == null || !(counterexample.change() instanceof ResultChange.TensorChange)) {
      return ReportInput.of(programOrder);
    }
    Path actual = counterexample.run().folder();
    return new ReportInput(
        List.of(programOrder, check(actual)),
        counterexample.run().hasDumps()
            ? new ComparedRuns(
                expected,
                actual,
                ShakeComparison.compare(
                    TensorSetReader.read(expected), TensorSetReader.read(actual)))
            : null,
        List.of());
  }

  /** Loads a run that has just ended from what it recorded, without reading its traces again. */
  public static RunResults loadRecorded(Path root, RunInfo info, SourceRoots sources)
      throws IOException {
    return RunResults.of(
        root.toString(), StoredRun.asRecorded(root, info).results(), info, sources);
  }

  private RunResults check(Path path) throws IOException {
    var checker = new StoredTraceChecker(suppressions, extraSources, onNote);
    checker.add(path);
    if (!checker.hasVerdict()) {
      throw new IOException(checker.results("", null).checks().unreadable().getFirst());
    }
    RunInfo info = Files.isDirectory(path) ? RunInfo.read(path).orElse(null) : null;
    return checker.results(path.toString(), info);
  }
}
